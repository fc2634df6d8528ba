package dev.sluice.identify;

import dev.sluice.policy.Policy;
import dev.sluice.request.AmbiguousRequestException;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Finds out who is calling: by a key in the policy, else by the host app's resolver, and with its principal. */
public final class Callers {

    private static final Logger log = LoggerFactory.getLogger(Callers.class);
    private static final String BEARER = "Bearer ";

    private final @Nullable CallerResolver resolver;
    private final Duration resolverTimeout;
    private final AtomicBoolean resolverFailing = new AtomicBoolean();

    public Callers(@Nullable CallerResolver resolver, Duration resolverTimeout) {
        this.resolver = resolver;
        this.resolverTimeout = resolverTimeout;
    }

    /** Fails with an {@link AmbiguousRequestException} or an {@link UnidentifiedException}. */
    public Mono<Caller> identify(ServerWebExchange exchange, Policy policy) {
        return Mono.fromSupplier(() -> byKey(exchange.getRequest().getHeaders(), policy))
                .switchIfEmpty(
                        resolver == null
                                ? Mono.just(Caller.ANONYMOUS)
                                : resolve(resolver, exchange).map(policy::enrol))
                .flatMap(caller -> caller.user() != null
                        ? Mono.just(caller)
                        : Principals.nameOf(exchange).map(caller::withUser).defaultIfEmpty(caller));
    }

    private static @Nullable Caller byKey(HttpHeaders headers, Policy policy) {
        List<String> secrets = new ArrayList<>(headers.getOrEmpty("X-API-Key"));
        for (String value : headers.getOrEmpty(HttpHeaders.AUTHORIZATION)) {
            if (value.replace('\t', ' ').regionMatches(true, 0, BEARER, 0, BEARER.length())) {
                secrets.add(value.substring(BEARER.length()));
            }
        }
        Caller found = null;
        for (String secret : secrets) {
            Caller owner = policy.ownerOf(secret.strip(), Instant.now());
            if (found != null && owner != null && !owner.equals(found)) {
                throw new AmbiguousRequestException("The request has two different API keys. Send one.");
            }
            found = owner == null ? found : owner;
        }
        return found;
    }

    private Mono<Caller> resolve(CallerResolver by, ServerWebExchange exchange) {
        return Mono.defer(() -> by.resolve(exchange))
                .timeout(resolverTimeout)
                .defaultIfEmpty(Caller.ANONYMOUS)
                .doOnNext(caller -> {
                    if (resolverFailing.getAndSet(false)) {
                        log.info("The CallerResolver answers again");
                    }
                })
                .onErrorMap(error -> {
                    // Only the type, since the message may quote a key.
                    if (!resolverFailing.getAndSet(true)) {
                        log.warn(
                                "The CallerResolver is failing ({}); its callers get 503",
                                error.getClass().getName());
                    }
                    return new UnidentifiedException();
                });
    }
}
