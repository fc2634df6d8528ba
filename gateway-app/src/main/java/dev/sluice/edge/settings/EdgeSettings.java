package dev.sluice.edge.settings;

import java.time.Duration;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * What the standalone gateway allows its connections. A host app keeps its own server, and these do nothing there.
 *
 * @param headerTimeout How long a request's header may take to arrive.
 * @param clientTimeout How long a client may neither send nor read when it should.
 * @param upstreamTimeout How long an upstream may be silent.
 * @param maxConnections How many connections clients may have open. By default, as many as the heap and the limit on open files allow.
 * @param maxRequests How many requests may be under way, streams and WebSockets included. The default is worked out likewise.
 * @param maxResets How many streams an HTTP/2 client may reset right after opening them, in ten seconds.
 * @param warmUp How long the gateway sends requests to itself before it listens, so that the first real ones are quick.
 */
public record EdgeSettings(
        @DefaultValue("30s") Duration headerTimeout,
        @DefaultValue("60s") Duration clientTimeout,
        @DefaultValue("5m") Duration upstreamTimeout,
        @Nullable Integer maxConnections,
        @Nullable Integer maxRequests,
        @DefaultValue("2000") int maxResets,
        @DefaultValue("1s") Duration warmUp) {

    public static final String PREFIX = "sluice.edge";

    public EdgeSettings {
        if (Stream.of(headerTimeout, clientTimeout, upstreamTimeout)
                .anyMatch(time -> time.toMillis() < 1 || time.toDays() > 365)) {
            throw new IllegalArgumentException(PREFIX + ": expected timeouts from 1ms to 365d");
        }
        if (warmUp.isNegative() || warmUp.compareTo(Duration.ofSeconds(10)) > 0) {
            throw new IllegalArgumentException(PREFIX + ".warm-up: expected 0 to 10s");
        }
        if ((maxConnections != null && maxConnections < 1)
                || (maxRequests != null && maxRequests < 1)
                || maxResets < 1) {
            throw new IllegalArgumentException(
                    PREFIX + ": expected max-connections, max-requests and max-resets of at least 1");
        }
    }
}
