package dev.sluice.internal.idempotency;

import java.net.ConnectException;
import java.net.UnknownHostException;
import java.util.stream.Stream;
import javax.net.ssl.SSLHandshakeException;
import org.springframework.cloud.gateway.filter.factory.RetryGatewayFilterFactory;
import org.springframework.cloud.gateway.support.NotFoundException;
import org.springframework.web.server.ServerWebExchange;

/** What can be told of Gateway's attempts to send a request upstream. */
final class Attempts {
    private Attempts() {}

    static boolean wereSeveral(ServerWebExchange exchange) {
        return exchange.getAttributeOrDefault(RetryGatewayFilterFactory.RETRY_ITERATION_KEY, 0) > 0;
    }

    /**
     * Whether the request surely never left. Netty reports a handshake that the server cut off as a closed channel. The
     * pool's exceptions are in a hidden package.
     */
    static boolean failedBeforeSending(Throwable error) {
        return Stream.concat(Stream.of(error), Stream.of(error.getSuppressed()))
                .anyMatch(one -> one instanceof ConnectException
                        || one instanceof UnknownHostException
                        || one instanceof SSLHandshakeException
                        || one instanceof NotFoundException
                        || one.getClass().getSimpleName().startsWith("PoolAcquire"));
    }
}
