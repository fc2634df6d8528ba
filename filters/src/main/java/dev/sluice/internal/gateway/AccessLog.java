package dev.sluice.internal.gateway;

import dev.sluice.internal.address.RawRequest;
import dev.sluice.internal.address.ResolvedAddress;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.limiter.SettledCharge;
import dev.sluice.internal.log.LineWriter;
import dev.sluice.internal.metering.LoggedUsage;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.upstream.RequestIds;
import dev.sluice.request.Caller;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.ObjectWriter;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** One line of JSON for each request that matched a route, and for each action. */
public record AccessLog(LineWriter lines, TimeSource clock) implements AutoCloseable {

    /** Writes JSON in ASCII, so that no text can steer a terminal or break a line. */
    private static final ObjectWriter JSON = JsonMapper.shared().writer().with(JsonWriteFeature.ESCAPE_NON_ASCII);

    /**
     * What the adapter knows of a request or an action.
     *
     * @param isSettlement whether the line tells how an action's true cost has changed its charges
     */
    public record Head(
            String id,
            String route,
            String method,
            String path,
            String address,
            long bytes,
            boolean isWebSocket,
            boolean isSettlement) {
        static Head of(ServerWebExchange exchange, Route route, ResolvedAddress source) {
            ServerHttpRequest request = exchange.getRequest();
            return new Head(
                    RequestIds.of(exchange),
                    route.getId(),
                    request.getMethod().name(),
                    withoutParameters(source.raw().path()),
                    source.client().ip().toCanonicalString(),
                    request.getHeaders().getContentLength(),
                    RawRequest.webSocketOf(request) != null,
                    false);
        }
    }

    public void write(RequestSummary summary, Head head) {
        DecisionEvent event = summary.decision();
        RequestSummary.Tokens usage = summary.tokens();
        long waitedNanos = summary.waitedNanos();
        ObjectNode line = JsonMapper.shared()
                .createObjectNode()
                .put("time", timeOf(summary, event).toString())
                .put("request_id", head.id())
                .put("route", head.route())
                .put("method", head.method())
                .put("path", head.path())
                .put("address", head.address());
        if (event != null) {
            Caller caller = event.caller();
            ActionCall action = event.request().action();
            if (action != null) {
                line.put("action", action.name()).put("cost", head.isSettlement() ? null : action.cost());
            }
            line.put("tenant", caller.tenant())
                    .put("team", caller.team())
                    .put("key", caller.key())
                    .put("plan", caller.plan())
                    .put(
                            "time_zone",
                            caller.timeZone() == null ? null : caller.timeZone().getId())
                    .put("billing_day", caller.billingDay())
                    .put(
                            "outcome",
                            head.isSettlement() ? "settled" : event.outcome().toString())
                    .put("limit", event.limit() == null ? null : event.limitName())
                    .put("layers", layersUnlessAll(event));
            OwnNumbers.of(caller)
                    .only(name -> true)
                    .forEach((name, number) -> line.withObjectProperty("limits").put(name, number));
            if (event.waited() != null) {
                line.put("waited_for", event.waited().limit().name())
                        .put("limit_wait_ms", BigDecimal.valueOf(event.waited().nanos() / 1000, 3));
            }
            putModelCall(event.request(), line);
            putTools(event.request(), line);
        }
        if (usage != null) {
            putUsage(usage, line);
        }
        line.put("request_bytes", head.bytes() > 0 ? Long.valueOf(head.bytes()) : null)
                .put("status", statusOf(summary, head))
                .put("cut", summary.reason().isCut() ? summary.reason().toString() : null)
                .put("duration_ms", BigDecimal.valueOf(summary.nanos() / 1000, 3))
                .put("waited_ms", waitedNanos == 0 ? null : BigDecimal.valueOf(waitedNanos / 1000, 3));
        if (event != null) {
            line.put("policy", summary.policy().isEmpty() ? null : summary.policy());
            putRefusals(summary, event, line);
            summary.billed()
                    .forEach(settled ->
                            putCharge(settled, line.withArrayProperty("charged").addObject()));
        }
        lines.offer(JSON.writeValueAsString(line.removeNulls()));
    }

    private static int statusOf(RequestSummary summary, Head head) {
        if (summary.status() == 0) {
            return summary.reason().isCut() ? HttpStatus.BAD_GATEWAY.value() : RequestOutcome.CLIENT_LEFT;
        }
        return head.isWebSocket() ? HttpStatus.SWITCHING_PROTOCOLS.value() : summary.status();
    }

    /** Adds how the refusing limit stood, and the shadow limits that would have refused. */
    private static void putRefusals(RequestSummary summary, DecisionEvent event, ObjectNode line) {
        if (event.decision() instanceof Decision.Refused refused) {
            LimitStatus status = refused.binding();
            Cost cost = status.limit().cost();
            Long used = status.used();
            long reserved = status.reading().reserved();
            line.put("capacity", cost.decimal(status.charge().quota().capacity()))
                    .put("used", used == null ? null : cost.decimal(used))
                    .put("reserved", reserved == 0 ? null : cost.decimal(reserved));
        }
        summary.decisions()
                .forEach(decision -> decision.shadowRefusals()
                        .forEach(limit ->
                                line.withArrayProperty("shadow_refusals").add(limit.name())));
    }

    private static void putCharge(SettledCharge settled, ObjectNode item) {
        Limit limit = settled.charge().limit();
        item.put("limit", limit.name())
                .put("amount", limit.cost().decimal(settled.cost()))
                .put("period", settled.period())
                .put("day", settled.day().toString());
    }

    private static void putModelCall(Request read, ObjectNode line) {
        try {
            ModelCall call = read.hasUnreadModelCall() ? ModelCall.FREE : read.modelCall();
            if (!call.equals(ModelCall.WEB_SOCKET) && (read.action() == null || call.hasFigures())) {
                LoggedUsage.put(call, line);
            }
        } catch (UncountableRequestException rejected) {
            // Its status says so.
        }
    }

    private static void putTools(Request read, ObjectNode line) {
        try {
            if (!read.hasUnread(Set.of(Request.TOOLS))) {
                read.tools().forEach(tool -> line.withArrayProperty("tools").add(tool));
            }
        } catch (UncountableRequestException rejected) {
            // Its status says so.
        }
    }

    private static void putUsage(RequestSummary.Tokens event, ObjectNode line) {
        TokenUsage tokens = event.usage().tokens();
        if (tokens != null) {
            LoggedUsage.put(tokens, line);
            Prices prices = event.prices();
            if (prices != null) {
                line.put("price", Prices.decimal(prices.of(event.usage().call().model(), tokens)))
                        .put("currency", prices.currency());
            }
        }
        line.put("estimated", event.isEstimate() ? Boolean.TRUE : null);
    }

    private static @Nullable String layersUnlessAll(DecisionEvent event) {
        List<String> met = Stream.of(Layer.values())
                .filter(layer -> event.layers().contains(layer)
                        && !(layer == Layer.KEY && event.request().isPreflight()))
                .map(Layer::toString)
                .toList();
        return met.size() == Layer.values().length ? null : String.join(",", met);
    }

    /**
     * The time of the decision. It is the store's where there is one, since that is the clock which the limits went
     * by.
     */
    private Instant timeOf(RequestSummary summary, @Nullable DecisionEvent event) {
        return event == null || event.decision().statuses().isEmpty()
                ? clock.machineTime().minusNanos(summary.nanos()).truncatedTo(ChronoUnit.MICROS)
                : Instant.EPOCH.plus(event.decision().statuses().get(0).time(), ChronoUnit.MICROS);
    }

    /** The path to log. Parameters are a query by another name, and carry such things as session ids. */
    private static String withoutParameters(String path) {
        return path.contains(";") ? path.replaceAll(";[^/]*", ";") : path;
    }

    @Override
    public void close() {
        lines.close();
    }
}
