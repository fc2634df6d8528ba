package dev.sluice.cli.accesslog;

import dev.sluice.cli.accesslog.Entry.Passage;
import dev.sluice.cli.accesslog.Format.Fact;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.metering.LoggedUsage;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Sluice's own access log, which also tells who called and what the gateway made of it. */
final class SluiceLayout implements Layout {

    private static final JsonLayout REQUEST = JsonLayout.of(List.of(
            "client=address",
            "start-time=time",
            "method=method",
            "bare-path=path",
            "status=status",
            "duration-ms=duration_ms"));
    private static final Origin LOGGED = Origin.ofData("the log");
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
    public Line complete(Entry entry, Text line) {
        JsonNode json = line.json();
        String outcome = json.path("outcome").asString("");
        if (outcome.equals("repeated") || outcome.equals("settled")) {
            return Line.Other.COMMENT;
        }
        // The line has the time of the decision, and the request came earlier if it waited for that.
        long waited = Math.min(
                entry.durationMicros(),
                Math.max(0, Math.round(1000 * json.path("limit_wait_ms").asDouble(0))));
        String action = json.path("action").stringValue(null);
        long cost = json.path("cost").asLong(0);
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
                entry.time() - waited,
                entry.address(),
                entry.method(),
                entry.target(),
                entry.status(),
                entry.durationMicros() - waited,
                Math.max(0, json.path("request_bytes").asLong(0)),
                null,
                callerIn(json),
                LoggedUsage.in(json),
                named == null
                        ? Entry.ALL_LAYERS
                        : Entry.ALL_LAYERS.stream()
                                .filter(layer -> named.contains(layer.toString()))
                                .toList(),
                passage,
                action == null ? null : new ActionCall(action, cost > 0 ? Math.min(cost, Rate.MAX_COST) : null));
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
                        : null,
                line.path("team").stringValue(null),
                OwnNumbers.read(
                        line.has("limits") ? JsonMapper.shared().treeToValue(line.get("limits"), Object.class) : null,
                        LOGGED));
        return caller.equals(Caller.ANONYMOUS) ? Caller.ANONYMOUS : caller;
    }
}
