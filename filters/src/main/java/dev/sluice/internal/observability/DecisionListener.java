package dev.sluice.internal.observability;

import org.springframework.web.server.ServerWebExchange;

/** Hears of every decision, on the request's event loop. */
@FunctionalInterface
public interface DecisionListener {
    void decided(DecisionEvent event, ServerWebExchange exchange);

    /** Hears that a request whose charges could change is over. Its true costs are on their way to the store. */
    default void settled(DecisionEvent event) {}
}
