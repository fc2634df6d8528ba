package dev.sluice.internal.admin;

import com.github.benmanes.caffeine.cache.AsyncCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.caller.Callers;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Signal;
import reactor.core.scheduler.Schedulers;

/** Finds whom an action is for, as {@code explain} does, but without blocking. */
public final class ActionCallers {
    static final List<String> ARGUMENTS = List.of("tenant", "team", "key", "plan", "user");

    private static final Duration KEPT = Duration.ofSeconds(5);
    private static final int MAX_KEPT = 20_000;

    private final Callers callers;
    private final ExternalCallers elsewhere;

    /** What the directory of tenants has lately said, or the mistake that it has found, by the arguments and the policy's version. */
    private final AsyncCache<List<Object>, Signal<Caller>> lookedUp = Caffeine.newBuilder()
            .maximumSize(MAX_KEPT)
            .expireAfterWrite(KEPT)
            .executor(Runnable::run)
            .buildAsync();

    public ActionCallers(Callers callers, ExternalCallers elsewhere) {
        this.callers = callers;
        this.elsewhere = new ExternalCallers(elsewhere.writer(), elsewhere.cache(), false, elsewhere.isStoreSilent());
    }

    /** Gives the caller on the loop. It throws, or fails with, an {@link AdminException} if the arguments name nobody. */
    Mono<Caller> find(Arguments all, CallerArguments known, String peer, RequestLoop loop) {
        Arguments arguments = all.only(ARGUMENTS);
        if (all.has("api-key")) {
            return ownerOfKey(all.require("api-key"), arguments, known, peer, loop);
        }
        if (isInTheFiles(arguments, known.policy())) {
            return Mono.just(known.with(ExternalCallers.NOBODY).caller(arguments));
        }
        return loop.resume(Mono.fromFuture(
                        lookedUp.get(
                                List.of(arguments, known.policy().version()),
                                (key, executor) -> Mono.fromCallable(
                                                () -> known.with(elsewhere).caller(arguments))
                                        .subscribeOn(Schedulers.boundedElastic())
                                        .materialize()
                                        .toFuture()),
                        true)
                .dematerialize());
    }

    /** Whether its requests get their numbers from the files alone, as those with a key from a tenant's file do. */
    private static boolean isInTheFiles(Arguments arguments, Policy policy) {
        String tenant = arguments.get("tenant");
        String key = arguments.get("key");
        Set<String> ids = tenant == null ? Set.of() : policy.keyIdsOf(Tenant.label(tenant));
        return tenant == null
                || (!ids.isEmpty() && !arguments.has("team") && (key == null || ids.contains(Tenant.label(key))));
    }

    private Mono<Caller> ownerOfKey(
            String secret, Arguments others, CallerArguments known, String peer, RequestLoop loop) {
        String user = others.get("user");
        if (others.values().size() > (user == null ? 0 : 1)) {
            throw AdminException.wrongUsage("api-key says who the caller is, so leave out tenant, team, key and plan");
        }
        return loop.resume(callers.ownerOf(secret, peer, known.policy(), known.now(), loop))
                .switchIfEmpty(Mono.error(() -> AdminException.wrongUsage("The api-key is unknown, or has expired")))
                .map(owner -> user == null ? owner : known.asUser(owner, user));
    }
}
