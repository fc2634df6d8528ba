package dev.sluice.identify;

import dev.sluice.request.Caller;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Identifies callers whose keys are issued outside the policy files. Declare one as a bean; it is asked about every
 * request without a known key, before any limit of the same decision, so it should answer from a cache.
 */
@FunctionalInterface
public interface CallerResolver {

    /** The caller, or empty for an anonymous one. It must not block. An error or a late answer is a 503. */
    Mono<Caller> resolve(ServerWebExchange exchange);
}
