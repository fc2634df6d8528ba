package dev.sluice.internal.caller;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.keys.Claims;
import dev.sluice.internal.keys.KeyCache;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Finds out who is calling. A key in the policy decides the tenant and the plan; else the host app's resolver does; else
 * the key service; else the user's claims.
 *
 * @param withoutAFile is told of each caller that was not found by a key in a file
 */
public record Callers(
        KeySources sources,
        @Nullable HostResolver resolver,
        @Nullable KeyCache cache,
        PrincipalResolver users,
        Claims claims,
        ClientAddresses addresses,
        BiConsumer<Caller, Policy> withoutAFile) {

    private static final int MAX_LOOKED_UP = 3;
    private static final int MAX_KEY_LENGTH = 8192;

    private record Key(String secret, String sha256) {}

    /**
     * The caller. It throws, or fails with, an {@link UncountableRequestException} if the request is ambiguous or its key
     * cannot be checked.
     */
    public Mono<Caller> identify(ServerWebExchange exchange, Policy policy, Instant now) {
        List<Key> keys = keysIn(exchange);
        List<Caller> owners = only(ownersOf(keys, sha256 -> policy.ownerOfHash(sha256, now)));
        if (!owners.isEmpty()) {
            return withUser(owners.get(0), exchange, policy);
        }
        Mono<Caller> found = resolver == null
                ? lookUp(keys, exchange, policy)
                : resolver.resolve(exchange, addresses.of(exchange).raw().loop())
                        .map(policy::enrol)
                        .switchIfEmpty(Mono.defer(() -> lookUp(keys, exchange, policy)));
        return found.defaultIfEmpty(Caller.ANONYMOUS)
                .flatMap(caller -> withUser(caller, exchange, policy))
                .doOnNext(caller -> withoutAFile.accept(caller, policy));
    }

    /** The owners of the request's known keys, each once. It asks no resolver and no service, and verifies no token. */
    public List<Caller> keyOwners(ServerWebExchange exchange, Policy policy, Instant now) {
        List<Key> keys = keysIn(exchange);
        List<Caller> owners = ownersOf(keys, sha256 -> policy.ownerOfHash(sha256, now));
        return cache == null || !owners.isEmpty()
                ? owners
                : ownersOf(keys, cache::known).stream()
                        .map(owner -> claims.enrol(owner, policy))
                        .toList();
    }

    /** The owner of a key that a worker has sent from an address; empty if there is none. */
    public Mono<Caller> ownerOf(String secret, String address, Policy policy, Instant now, RequestLoop loop) {
        String sha256 = Digests.ofKey(secret);
        Caller owner = policy.ownerOfHash(sha256, now);
        return owner != null || cache == null
                ? Mono.justOrEmpty(owner)
                : cache.find(secret, sha256, address, loop)
                        .map(caller -> claims.enrolKey(caller, policy))
                        .doOnNext(caller -> withoutAFile.accept(caller, policy));
    }

    /** Whether {@link #identify} would verify a token, or ask a resolver or a service. */
    public boolean isCostly(ServerWebExchange exchange, Policy policy, Instant now) {
        return KeySources.credentials("Bearer", exchange.getRequest().getHeaders()).stream()
                        .anyMatch(users::verifies)
                || ((resolver != null || (cache != null && !keysIn(exchange).isEmpty()))
                        && keyOwners(exchange, policy, now).isEmpty());
    }

    /** Beside a key that is known to be good, the request waits for no other. If one is good too, the next request finds that. */
    private Mono<Caller> lookUp(List<Key> keys, ServerWebExchange exchange, Policy policy) {
        KeyCache known = cache;
        if (known == null || keys.isEmpty()) {
            return Mono.empty();
        }
        Function<Key, Mono<Caller>> find = key -> key.secret().length() > MAX_KEY_LENGTH || users.verifies(key.secret())
                ? Mono.empty()
                : known.find(
                                key.secret(),
                                key.sha256(),
                                addresses.of(exchange).client().network(),
                                addresses.of(exchange).raw().loop())
                        .map(caller -> claims.enrolKey(caller, policy));
        if (keys.size() == 1) {
            return find.apply(keys.get(0));
        }
        List<Key> good =
                keys.stream().filter(key -> known.known(key.sha256()) != null).toList();
        if (!good.isEmpty()) {
            Flux.fromIterable(keys)
                    .filter(key -> !good.contains(key))
                    .take(MAX_LOOKED_UP)
                    .concatMap(find)
                    .onErrorComplete()
                    .subscribe();
        }
        return Flux.fromIterable(good.isEmpty() ? keys : good)
                .take(MAX_LOOKED_UP)
                .concatMap(find)
                .distinct()
                .collectList()
                .flatMap(owners -> Mono.justOrEmpty(only(owners).stream().findFirst()));
    }

    private Mono<Caller> withUser(Caller caller, ServerWebExchange exchange, Policy policy) {
        List<String> bearerTokens =
                KeySources.credentials("Bearer", exchange.getRequest().getHeaders());
        return caller.user() != null || !users.mayFind(exchange, bearerTokens)
                ? Mono.just(caller)
                : users.identify(exchange, bearerTokens, policy)
                        .map(user ->
                                caller.equals(Caller.ANONYMOUS) ? user : caller.withUser(requireNonNull(user.user())))
                        .defaultIfEmpty(caller);
    }

    private List<Key> keysIn(ServerWebExchange exchange) {
        List<Key> keys = new ArrayList<>(1);
        for (String secret : sources.keysIn(exchange.getRequest())) {
            keys.add(new Key(secret, Digests.ofKey(secret)));
        }
        return keys;
    }

    private static List<Caller> ownersOf(List<Key> keys, Function<String, @Nullable Caller> byHash) {
        List<Caller> owners = new ArrayList<>(1);
        for (Key key : keys) {
            Caller owner = byHash.apply(key.sha256());
            if (owner != null && !owners.contains(owner)) {
                owners.add(owner);
            }
        }
        return owners;
    }

    private static List<Caller> only(List<Caller> owners) {
        if (owners.size() > 1) {
            throw new UncountableRequestException("The request has two different API keys. Send one.");
        }
        return owners;
    }
}
