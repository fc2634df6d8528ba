package dev.sluice.cli.accesslog;

import dev.sluice.cli.accesslog.Entry.Passage;
import dev.sluice.cli.accesslog.Format.Fact;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Sluice's own access log, which also tells who called and what the gateway made of it. */
final class SluiceLayout implements Layout {

    private static final JsonLayout REQUEST = JsonLayout.of(List.of(
            "client=address",
            "start-time=time",
            "method=method",
            "bare-path=path",
            "status=status",
            "duration-ms=duration_ms"));
    private static final Format FORMAT = Format.of(
            "",
            Fact.CALLER,
            Fact.MODEL_CALL,
            Fact.STATUS,
            Fact.DURATION,
            Fact.REQUEST_BYTES,
            Fact.FRACTIONS_OF_SECONDS);

    @Override
    public @Nullable Map<Field, String> fieldsOf(Text line) {
        return REQUEST.fieldsOf(line);
    }

    @Override
    public Entry complete(Entry entry, Text line) {
        JsonNode json = line.json();
        String outcome = json.path("outcome").asString("");
        String named = outcome.isEmpty() || outcome.equals("blocked")
                ? ""
                : json.path("layers").stringValue(null);
        // Whether a plan's layer asks for a key is for the policy that is replayed to say.
        boolean lackedAKey = entry.status() == 401 && (named == null || named.contains(Layer.KEY.toString()));
        Passage passage = switch (outcome) {
            case "refused" -> Passage.REFUSED;
            case "shed" -> Passage.SHED;
            case "rejected" -> lackedAKey ? Passage.USUAL : Passage.TURNED_AWAY;
            default -> Passage.USUAL;
        };
        return new Entry(
                new Format(entry.format().name(), FORMAT.facts()),
                entry.time(),
                entry.address(),
                entry.method(),
                entry.target(),
                entry.status(),
                entry.durationMicros(),
                Math.max(0, json.path("request_bytes").asLong(0)),
                null,
                callerIn(json),
                usageIn(json),
                named == null
                        ? Entry.ALL_LAYERS
                        : Entry.ALL_LAYERS.stream()
                                .filter(layer -> named.contains(layer.toString()))
                                .toList(),
                passage);
    }

    private static Caller callerIn(JsonNode line) {
        Caller caller = new Caller(
                line.path("tenant").stringValue(null),
                line.path("plan").asString(Caller.ANONYMOUS_PLAN),
                line.path("key").stringValue(null),
                null,
                line.has("time_zone") ? Alignment.zoneOf(line.path("time_zone").asString("")) : null,
                line.has("billing_day")
                        ? Alignment.billingDayOf(line.path("billing_day").asString(""))
                        : null);
        return caller.equals(Caller.ANONYMOUS) ? Caller.ANONYMOUS : caller;
    }

    private static RequestOutcome.@Nullable Usage usageIn(JsonNode line) {
        if (!line.has("model") && !line.has("input_estimate")) {
            return null;
        }
        ToLongFunction<String> count =
                name -> Math.max(0, Math.min(line.path(name).asLong(0), Rate.MAX_COUNT));
        ModelCall call = new ModelCall(
                line.path("model").stringValue(null),
                false,
                count.applyAsLong("input_estimate"),
                line.has("output_cap") ? count.applyAsLong("output_cap") : ModelCall.NO_CAP,
                !line.has("input_estimate"));
        TokenUsage tokens = !line.has("input_tokens")
                ? null
                : new TokenUsage(
                        count.applyAsLong("input_tokens"),
                        count.applyAsLong("cached_input_tokens"),
                        count.applyAsLong("cache_write_tokens"),
                        count.applyAsLong("output_tokens"));
        return new RequestOutcome.Usage(call, tokens, Map.of(), true);
    }
}
