package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.forwardauth.ForwardAuthCalls;
import dev.sluice.edge.settings.EdgeSettings;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.request.RequestPath;
import io.netty.handler.codec.http.HttpRequest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What all clients' connections share: their timeouts, their caps, and the log of those that overstep them.
 *
 * @param drainTimeout empty until shutdown begins
 */
record EdgeContext(
        EdgeSettings settings,
        Duration idleTimeout,
        long maxLineLength,
        long maxHeaderSize,
        ConnectionCap<ConnectionHandler> connections,
        RequestCap requests,
        AtomicReference<@Nullable Duration> drainTimeout,
        ExchangeBuffers buffers,
        CountedLog log,
        Supplier<List<ResponseFormat>> formats,
        @Nullable ForwardAuthCalls forwardAuth) {

    private static final Duration WEBSOCKET_SPREAD = Duration.ofSeconds(30);

    /** How long a WebSocket stays open at shutdown. It is random, so that their clients do not all come back together. */
    Duration timeLeftForWebSocket() {
        long spread = Math.min(
                WEBSOCKET_SPREAD.toMillis(), requireNonNull(drainTimeout.get()).toMillis() / 2);
        return Duration.ofMillis(ThreadLocalRandom.current().nextLong(spread + 1));
    }

    boolean isDraining() {
        return drainTimeout.get() != null;
    }

    /** The format of an answer that no filter makes. A request whose path is not known counts as one to the root. */
    ResponseFormat formatFor(@Nullable HttpRequest head) {
        return ResponseFormat.first(
                formats.get(),
                head == null ? "" : head.method().name(),
                new RequestPath(head == null ? "/" : head.uri().split("\\?", 2)[0]));
    }
}
