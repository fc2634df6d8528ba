package dev.sluice.internal.proxy;

import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;

/** Why the gateway ended a request before its response was complete. */
public enum Cut {
    /** The upstream failed in the middle of its response. */
    UPSTREAM,
    /** A stream outran a limit. */
    LIMIT,
    SLOW_CLIENT,
    BUFFER_BUDGET,
    SHUTDOWN;

    private static final String ATTRIBUTE = Cut.class.getName();

    /** Notes this reason for the access log, unless the request has one. */
    public void mark(ServerWebExchange exchange) {
        exchange.getAttributes().putIfAbsent(ATTRIBUTE, this);
    }

    public static @Nullable Cut of(ServerWebExchange exchange) {
        return exchange.getAttribute(ATTRIBUTE);
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
