package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.lifecycle.Delivery;
import java.net.ConnectException;
import java.net.UnknownHostException;
import java.util.stream.Stream;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.NotFoundException;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;

/** A request's attempts to reach an upstream. Retry and a circuit breaker's fallback make several. */
public final class Attempts {

    private final ServerWebExchange exchange;
    private int started;
    private int unanswered;

    /** What came of the latest attempt; null while that is under way. */
    private @Nullable Delivery latest = Delivery.NOT_SERVED;

    Attempts(ServerWebExchange exchange) {
        this.exchange = exchange;
    }

    public static Attempts of(ServerWebExchange exchange) {
        return ExchangeAdapter.of(exchange).attempts;
    }

    public synchronized int count() {
        return started;
    }

    synchronized void start() {
        started++;
        latest = null;
    }

    /** Takes the status as the upstream gave it, before a filter changes it. A route to {@code no://op} has no upstream. */
    synchronized void succeed() {
        latest = latest != null
                ? latest
                : ServerWebExchangeUtils.isAlreadyRouted(exchange)
                                || exchange.getResponse().isCommitted()
                        ? byStatus()
                        : Delivery.NOT_SERVED;
    }

    void fail(Throwable error) {
        end(!failedBeforeSending(error));
    }

    /** A circuit breaker's time limit cancels an attempt. */
    void cancel() {
        end(true);
    }

    private synchronized void end(boolean mayHaveRun) {
        if (latest == null && exchange.getResponse().isCommitted()) {
            latest = byStatus();
        } else if (latest == null) {
            latest = Delivery.NOT_SERVED;
            unanswered += mayHaveRun ? 1 : 0;
        }
    }

    synchronized Delivery delivery() {
        // A host app's own controller writes its response while the attempt is under way.
        Delivery last =
                latest != null ? latest : exchange.getResponse().isCommitted() ? byStatus() : Delivery.UNANSWERED;
        return last == Delivery.NOT_SERVED && unanswered > 0 ? Delivery.UNANSWERED : last;
    }

    private Delivery byStatus() {
        return statusOf(exchange) < 300 ? Delivery.ANSWERED : Delivery.NOT_SERVED;
    }

    static int statusOf(ServerWebExchange exchange) {
        return requireNonNullElse(exchange.getResponse().getStatusCode(), HttpStatus.OK)
                .value();
    }

    /**
     * Whether the request surely never left. Netty reports a handshake that the server cut off as a closed channel. The
     * pool's exceptions are in a hidden package.
     */
    public static boolean failedBeforeSending(Throwable error) {
        return Stream.concat(Stream.of(error), Stream.of(error.getSuppressed()))
                .anyMatch(one -> one instanceof ConnectException
                        || one instanceof UnknownHostException
                        || one instanceof SSLHandshakeException
                        || one instanceof NotFoundException
                        || one.getClass().getSimpleName().startsWith("PoolAcquire"));
    }
}
