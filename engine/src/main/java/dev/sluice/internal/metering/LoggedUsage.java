package dev.sluice.internal.metering;

import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.UsageKind;
import dev.sluice.internal.request.ModelCall;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** A call to a model and its usage, as fields of a line of the access log. */
public final class LoggedUsage {

    private LoggedUsage() {}

    /** Writes what a limit has read of a call, from which its reserve can be worked out again. */
    public static void put(ModelCall call, ObjectNode line) {
        line.put("model", call.model());
        putAll("other_models", call.otherModels(), line);
        if (!call.isFree()) {
            line.put("input_estimate", call.inputTokens())
                    .put("output_cap", call.outputCap() == ModelCall.NO_CAP ? null : Long.valueOf(call.outputCap()));
        }
    }

    public static void put(TokenUsage usage, ObjectNode line) {
        putCounts(usage::count, line);
        putAll("tiers", new TreeSet<>(usage.tiers()), line);
        if (usage.passes().size() > 1 || usage.passes().get(0).model() != null) {
            ArrayNode passes = line.putArray("passes");
            for (TokenUsage.Pass pass : usage.passes()) {
                putCounts(
                        pass::count,
                        passes.addObject().put("model", pass.model()).removeNulls());
            }
        }
    }

    /** Reads both back; null if the line is of no call to a model. */
    public static RequestOutcome.@Nullable Usage in(JsonNode line) {
        if (!line.has("model") && !line.has("input_estimate")) {
            return null;
        }
        Set<String> tiers = Set.copyOf(stringsIn(line.path("tiers")));
        ModelCall call = new ModelCall(
                line.path("model").stringValue(null),
                false,
                count(line, "input_estimate"),
                line.has("output_cap") ? count(line, "output_cap") : ModelCall.NO_CAP,
                !line.has("input_estimate"),
                stringsIn(line.path("other_models")),
                tiers,
                null);
        List<TokenUsage.Pass> passes = line.path("passes").isEmpty()
                ? List.of(passIn(line, null))
                : line.path("passes")
                        .valueStream()
                        .map(pass -> passIn(pass, pass.path("model").stringValue(null)))
                        .toList();
        return new RequestOutcome.Usage(
                call, line.has("input_tokens") ? new TokenUsage(passes, tiers) : null, Map.of(), true);
    }

    private static void putCounts(ToLongFunction<UsageKind> counts, ObjectNode into) {
        for (UsageKind kind : UsageKind.ALL) {
            long count = counts.applyAsLong(kind);
            if (count > 0 || kind == UsageKind.INPUT || kind == UsageKind.OUTPUT) {
                into.put(fieldOf(kind), count);
            }
        }
    }

    private static void putAll(String name, Collection<String> values, ObjectNode line) {
        if (!values.isEmpty()) {
            values.forEach(line.putArray(name)::add);
        }
    }

    private static TokenUsage.Pass passIn(JsonNode fields, @Nullable String model) {
        return new TokenUsage.Pass(
                model,
                UsageKind.ALL.stream().collect(Collectors.toMap(kind -> kind, kind -> count(fields, fieldOf(kind)))));
    }

    private static List<String> stringsIn(JsonNode list) {
        return list.valueStream().map(value -> value.stringValue("")).toList();
    }

    private static long count(JsonNode fields, String name) {
        return Math.max(0, Math.min(fields.path(name).asLong(0), Rate.MAX_COST));
    }

    private static String fieldOf(UsageKind kind) {
        return kind == UsageKind.SEARCH ? "searches" : kind.name().toLowerCase(Locale.ROOT) + "_tokens";
    }
}
