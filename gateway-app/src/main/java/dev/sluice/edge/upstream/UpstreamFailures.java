package dev.sluice.edge.upstream;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.edge.downstream.ClientRequest;
import dev.sluice.edge.downstream.EdgeResponse;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.RefusalContext;
import io.github.resilience4j.circuitbreaker.CallNotPermittedException;
import io.netty.channel.ConnectTimeoutException;
import io.netty.handler.codec.TooLongFrameException;
import java.util.Map;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.cloud.gateway.support.ServiceUnavailableException;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpStatus;
import org.springframework.web.ErrorResponse;
import org.springframework.web.client.HttpStatusCodeException;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import reactor.core.publisher.Mono;

/**
 * Answers a request that failed on its way through the gateway, and counts it in the log. Spring would answer 500 and log
 * a stack trace for each, along with its query and any key in that.
 */
public record UpstreamFailures(CountedLog log) implements WebExceptionHandler, Ordered {

    /** A timeout as Gateway reports its own, which is what its {@code Retry} filter looks for. */
    static ResponseStatusException timeout() {
        return new ResponseStatusException(
                HttpStatus.GATEWAY_TIMEOUT, null, new org.springframework.cloud.gateway.support.TimeoutException());
    }

    @Override
    public Mono<Void> handle(ServerWebExchange exchange, Throwable failure) {
        // A circuit breaker's fallback that leads nowhere leaves the upstream's failure to be told.
        Throwable error = failure instanceof ErrorResponse
                ? exchange.getAttributeOrDefault(
                        ServerWebExchangeUtils.CIRCUITBREAKER_EXECUTION_EXCEPTION_ATTR, failure)
                : failure;
        Route route = exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        Throwable cause = NestedExceptionUtils.getMostSpecificCause(error);
        boolean timedOut = cause instanceof org.springframework.cloud.gateway.support.TimeoutException
                || cause instanceof java.util.concurrent.TimeoutException
                || cause instanceof ConnectTimeoutException;
        if (route == null && cause instanceof UncountableRequestException why) {
            return Refusal.uncountable(why).send(exchange);
        }
        if (error instanceof ErrorResponse springs && !timedOut && expectsNoErrorPage(exchange)) {
            HttpStatus status = requireNonNullElse(
                    HttpStatus.resolve(springs.getStatusCode().value()), HttpStatus.BAD_GATEWAY);
            return Refusal.plain(status, Map.of(), status.getReasonPhrase()).send(exchange);
        }
        if (route == null || (error instanceof ErrorResponse && !timedOut)) {
            return Mono.error(error);
        }
        ClientRequest request = ClientRequest.of(exchange);
        boolean isOverdue = request.isOverdue();
        if (request.channel().isActive() && !isOverdue && !(cause instanceof UncountableRequestException)) {
            log.warn("Route " + route.getId() + " to " + route.getUri() + " is failing: "
                    + cause.getClass().getName());
        }
        Refusal refusal = refusalOf(cause, timedOut || isOverdue);
        if (exchange.getResponse().isCommitted()) {
            EdgeResponse.of(exchange).breakOff(refusal);
            return Mono.empty();
        }
        ServerWebExchangeUtils.reset(exchange);
        return refusal.send(exchange);
    }

    /** Whether Spring's error page would go to a client that cannot read it: one of gRPC, or of an API with a format of its own. */
    private static boolean expectsNoErrorPage(ServerWebExchange exchange) {
        return EdgeResponse.isOnTrafficPort(exchange)
                && (ClientRequest.of(exchange).isGrpc()
                        || RefusalContext.formatOf(exchange).body() != null)
                && !exchange.getResponse().isCommitted();
    }

    private static Refusal refusalOf(Throwable cause, boolean timedOut) {
        if (cause instanceof UncountableRequestException why) {
            return Refusal.uncountable(why);
        }
        if (cause instanceof HttpStatusCodeException counted && counted.getStatusCode() instanceof HttpStatus status) {
            // A CircuitBreaker has taken the response for a failure, and has no fallback.
            return Refusal.plain(status, Map.of(), "The upstream answered with status " + status.value() + ".");
        }
        if (cause instanceof ServiceUnavailableException || cause instanceof CallNotPermittedException) {
            return Refusal.unavailable("The upstream is failing, so its circuit breaker is open.");
        }
        if (timedOut) {
            return Refusal.plain(HttpStatus.GATEWAY_TIMEOUT, Map.of(), "The upstream did not answer in time.");
        }
        return Refusal.plain(
                HttpStatus.BAD_GATEWAY,
                Map.of(),
                cause instanceof TooLongFrameException
                        ? "The header of the upstream's response is too large."
                        : "The upstream did not answer.");
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
