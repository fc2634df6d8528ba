package dev.sluice.report;

import static java.util.stream.Collectors.joining;

import dev.sluice.policy.Limit;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.web.server.ServerWebExchange;

/** Puts the decision on the request's span. As keys of high cardinality, none of it becomes a metric's label. */
public final class DecisionTrace implements DecisionListener {
    @Override
    public void decided(Decided decided, ServerWebExchange exchange) {
        ServerRequestObservationContext.findCurrent(exchange.getAttributes()).ifPresent(span -> {
            put(span, "outcome", decided.outcome().toString());
            put(span, "route", decided.route());
            put(span, "plan", decided.caller().plan());
            put(span, "tenant", decided.caller().tenant());
            put(span, "limit", decided.limitName());
            put(
                    span,
                    "shadow_refusals",
                    decided.shadowRefusals().stream().map(Limit::name).collect(joining(",")));
            put(span, "decision_us", Long.toString(decided.nanos() / 1000));
        });
    }

    private static void put(Observation.Context span, String name, @Nullable String value) {
        if (value != null && !value.isEmpty()) {
            span.addHighCardinalityKeyValue(KeyValue.of("sluice." + name, value));
        }
    }
}
