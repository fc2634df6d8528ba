package dev.sluice.internal.caller;

import dev.sluice.identify.CallerResolver;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A host app's {@link CallerResolver}, under a deadline. */
public final class HostResolver {

    private static final Logger log = LoggerFactory.getLogger(HostResolver.class);

    private final CallerResolver resolver;
    private final Duration deadline;
    private final AtomicBoolean failing = new AtomicBoolean();

    public HostResolver(CallerResolver resolver, Duration deadline) {
        this.resolver = resolver;
        this.deadline = deadline;
    }

    /** The caller; empty for an anonymous one. */
    Mono<Caller> resolve(ServerWebExchange exchange, RequestLoop loop) {
        return Mono.defer(() -> resolver.resolve(exchange))
                .timeout(deadline, loop.timers())
                .doOnSuccess(caller -> {
                    if (failing.getAndSet(false)) {
                        log.info("The CallerResolver answers again");
                    }
                })
                .filter(caller -> !caller.equals(Caller.ANONYMOUS))
                .onErrorMap(error -> {
                    // Only the type, since the message may quote a key.
                    if (!failing.getAndSet(true)) {
                        log.warn(
                                "The CallerResolver is failing ({}); its callers get 503",
                                error.getClass().getName());
                    }
                    return new UncountableRequestException(503, "The caller cannot be identified right now.");
                });
    }
}
