package dev.sluice.internal.caller;

import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.http.HttpStatus;
import org.springframework.web.ErrorResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A host app's {@link KeyResolver} on one limit, with the rules of Gateway's {@code RequestRateLimiter}.
 *
 * @param emptyKeyStatus null if a request without a key passes uncounted
 */
public record RouteKey(KeyResolver resolver, @Nullable Integer emptyKeyStatus, Duration deadline, CountedLog log) {

    private static final String NO_KEY = "The request does not tell who is calling.";

    /** What a resolver has said of a request. */
    @FunctionalInterface
    public interface Resolved {
        /** The key; null if the request may pass without one. It throws if the request may not. */
        @Nullable
        String key();
    }

    /** Asks the resolver. Its failure counts only where a limit then needs the key. */
    public Mono<Resolved> resolve(ServerWebExchange exchange, RequestLoop loop) {
        Integer status = emptyKeyStatus;
        return Mono.defer(() -> resolver.resolve(exchange))
                .<Resolved>map(key -> () -> key)
                .defaultIfEmpty(status == null ? () -> null : failing(status, NO_KEY))
                .timeout(deadline, loop.timers())
                .onErrorResume(error -> Mono.just(failing(error)))
                .transform(loop::resume);
    }

    private Resolved failing(Throwable error) {
        if (error instanceof ErrorResponse meant
                && meant.getStatusCode() instanceof HttpStatus status
                && status.is4xxClientError()) {
            return failing(status.value(), NO_KEY);
        }
        // Only the type, since the message may quote a key.
        log.warn("A KeyResolver failed: " + error.getClass().getName());
        return failing(503, "The caller cannot be identified right now.");
    }

    private static Resolved failing(int status, String detail) {
        return () -> {
            throw new UncountableRequestException(status, detail);
        };
    }
}
