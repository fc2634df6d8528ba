package dev.sluice.internal.gateway;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.policy.Limit;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.web.server.ServerWebExchange;

/** Puts the decision on the request's span. As keys of high cardinality, none of it becomes a metric's label. */
public final class DecisionTrace {
    private DecisionTrace() {}

    static void put(List<DecisionEvent> decisions, ServerWebExchange exchange) {
        ServerRequestObservationContext.findCurrent(exchange.getAttributes())
                .ifPresent(span -> decisions.forEach(event -> {
                    put(span, "outcome", event.outcome().toString());
                    put(span, "route", event.route());
                    put(span, "plan", event.caller().plan());
                    put(span, "tenant", event.caller().tenant());
                    put(span, "limit", event.limitName());
                    put(
                            span,
                            "limit_wait_us",
                            event.waited() == null
                                    ? null
                                    : Long.toString(event.waited().nanos() / 1000));
                    put(
                            span,
                            "shadow_refusals",
                            event.shadowRefusals().stream().map(Limit::name).collect(joining(",")));
                    put(
                            span,
                            event.outcome() == DecisionEvent.Outcome.SHED ? "waited_us" : "decision_us",
                            Long.toString(event.nanos() / 1000));
                }));
    }

    private static void put(Observation.Context span, String name, @Nullable String value) {
        if (value != null && !value.isEmpty()) {
            span.addHighCardinalityKeyValue(KeyValue.of("sluice." + name, value));
        }
    }
}
