package dev.sluice.internal.observability;

import org.springframework.web.server.ServerWebExchange;

/** Hears of every decision, on the request's event loop. */
public interface DecisionListener {
    default void decided(DecisionEvent event, ServerWebExchange exchange) {}

    /** Hears of a decision once it stands. An admission does not stand if its request is then shed. */
    default void concluded(DecisionEvent event) {}

    /** Hears that a request whose charges could change is over. Its true costs are on their way to the store. */
    default void settled(DecisionEvent event) {}
}
