package dev.sluice.internal.gateway;

import dev.sluice.internal.observability.DecisionEvent;
import dev.sluice.internal.observability.DecisionListener;
import java.util.List;
import org.springframework.web.server.ServerWebExchange;

/** Tells the listeners what becomes of requests. */
public final class Reporter {

    private final List<DecisionListener> listeners;

    public Reporter(List<DecisionListener> listeners) {
        this.listeners = listeners;
    }

    void decided(DecisionEvent event, RequestState state, ServerWebExchange exchange) {
        conclude(state);
        listeners.forEach(listener -> listener.decided(event, exchange));
        listeners.forEach(listener -> listener.concluded(event));
    }

    /** Tells of an admission that stands only once load shedding lets it pass, or the request ends before that. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void admittedSoFar(DecisionEvent event, RequestState state, ServerWebExchange exchange) {
        conclude(state);
        listeners.forEach(listener -> listener.decided(event, exchange));
        state.swapUnconcluded(event);
        state.end().thenRun(() -> conclude(state));
    }

    void conclude(RequestState state) {
        DecisionEvent admission = state.swapUnconcluded(null);
        if (admission != null) {
            listeners.forEach(listener -> listener.concluded(admission));
        }
    }

    void settled(DecisionEvent event) {
        listeners.forEach(listener -> listener.settled(event));
    }
}
