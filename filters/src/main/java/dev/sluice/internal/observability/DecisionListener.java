package dev.sluice.internal.observability;

import org.springframework.web.server.ServerWebExchange;

/** Hears of every decision, on the request's event loop. */
@FunctionalInterface
public interface DecisionListener {
    void decided(DecisionEvent event, ServerWebExchange exchange);
}
