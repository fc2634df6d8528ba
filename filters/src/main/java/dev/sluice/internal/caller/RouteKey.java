package dev.sluice.internal.caller;

import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A host app's {@link KeyResolver} on one limit, with the rules of Gateway's {@code RequestRateLimiter}.
 *
 * @param emptyKeyStatus null if a request without a key passes uncounted
 */
public record RouteKey(KeyResolver resolver, @Nullable Integer emptyKeyStatus, Duration deadline) {

    /** What a resolver has said of a request. */
    @FunctionalInterface
    public interface Resolved {
        /** As {@link Request#resolvedKey} has it. */
        @Nullable
        String key();
    }

    /** An error of the resolver's is left to the host app, as Gateway leaves it. */
    public Mono<Resolved> resolve(ServerWebExchange exchange, RequestLoop loop) {
        Integer status = emptyKeyStatus;
        return Mono.defer(() -> resolver.resolve(exchange))
                .<Resolved>map(key -> () -> key)
                .defaultIfEmpty(
                        status == null
                                ? () -> null
                                : failing(status, "The request has nothing that tells who is calling."))
                .timeout(deadline, Mono.just(failing(503, "The caller cannot be identified right now.")), loop.timers())
                .transform(loop::resume);
    }

    private static Resolved failing(int status, String detail) {
        return () -> {
            throw new UncountableRequestException(status, detail);
        };
    }
}
