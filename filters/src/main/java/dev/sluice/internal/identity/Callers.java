package dev.sluice.internal.identity;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.identify.CallerResolver;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Finds out who is calling. A key in the policy decides the tenant and the plan; else the host app's resolver does;
 * else the user's claims.
 */
public final class Callers {

    private static final Logger log = LoggerFactory.getLogger(Callers.class);
    private static final String BEARER = "Bearer ";

    private final @Nullable CallerResolver resolver;
    private final Duration resolverTimeout;
    private final PrincipalResolver users;
    private final AtomicBoolean resolverFailing = new AtomicBoolean();

    public Callers(@Nullable CallerResolver resolver, Duration resolverTimeout, PrincipalResolver users) {
        this.resolver = resolver;
        this.resolverTimeout = resolverTimeout;
        this.users = users;
    }

    /**
     * The caller. It throws, or fails with, an {@link UncountableRequestException} if the request is ambiguous or the
     * resolver fails.
     */
    public Mono<Caller> identify(ServerWebExchange exchange, Policy policy, Instant now) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        List<String> bearerTokens = bearerTokens(headers);
        List<Caller> owners = keyOwners(headers, bearerTokens, policy, now);
        if (owners.size() > 1) {
            throw new UncountableRequestException("The request has two different API keys. Send one.");
        }
        Caller known = owners.isEmpty() ? null : owners.get(0);
        Function<Caller, Mono<Caller>> withUser = caller -> caller.user() != null
                        || !users.mayFind(exchange, bearerTokens)
                ? Mono.just(caller)
                : users.identify(exchange, bearerTokens, policy)
                        .map(user ->
                                caller.equals(Caller.ANONYMOUS) ? user : caller.withUser(requireNonNull(user.user())))
                        .defaultIfEmpty(caller);
        return known == null && resolver != null
                ? resolve(resolver, exchange).map(policy::enrol).flatMap(withUser)
                : withUser.apply(requireNonNullElse(known, Caller.ANONYMOUS));
    }

    /** The owners of the request's known keys, each once. It asks neither the resolver nor a token. */
    public static List<Caller> keyOwners(ServerWebExchange exchange, Policy policy, Instant now) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        return keyOwners(headers, bearerTokens(headers), policy, now);
    }

    private static List<Caller> keyOwners(HttpHeaders headers, List<String> bearerTokens, Policy policy, Instant now) {
        List<String> secrets = new ArrayList<>(headers.getOrEmpty("X-API-Key"));
        secrets.addAll(bearerTokens);
        List<Caller> owners = new ArrayList<>(1);
        for (String secret : secrets) {
            Caller owner = policy.ownerOf(secret.strip(), now);
            if (owner != null && !owners.contains(owner)) {
                owners.add(owner);
            }
        }
        return owners;
    }

    private static List<String> bearerTokens(HttpHeaders headers) {
        List<String> tokens = new ArrayList<>(1);
        for (String value : headers.getOrEmpty(HttpHeaders.AUTHORIZATION)) {
            if (value.replace('\t', ' ').regionMatches(true, 0, BEARER, 0, BEARER.length())) {
                tokens.add(value.substring(BEARER.length()).strip());
            }
        }
        return tokens;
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
                    return new UncountableRequestException(503, "The caller cannot be identified right now.");
                });
    }
}
