package dev.sluice.internal.idempotency;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.load.InlineLimit;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.store.Operation;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Caps what is kept: for each caller, for each address since anyone can invent callers, and in all. The caps are
 * ordinary limits on bytes, over a window as long as responses are kept, so they share the counters' breaker, and fail
 * closed.
 *
 * <p>Responses get three quarters of the room. When that is used up, keys can still be recorded, and requests run once.
 */
final class StorageQuota {
    /** What the store spends on a key, beside its response. */
    private static final int BYTES_PER_KEY = 512;

    private static final int SLOTS = 25;

    /** Who takes room. */
    record Owner(String caller, String address) {}

    private final RateLimiter limiter;
    private final List<Limit> forKeys;
    private final List<Limit> forResponses;

    StorageQuota(RateLimiter limiter, IdempotencySettings settings) {
        this.limiter = limiter;
        this.forKeys = limits("keys", settings, 1);
        this.forResponses = limits("responses", settings, 3);
    }

    Mono<Acquisition> forAKey(Owner owner, Executor eventLoop) {
        return take(forKeys, owner, BYTES_PER_KEY, eventLoop);
    }

    Mono<Boolean> forAResponse(Owner owner, int bytes, Executor eventLoop) {
        return take(forResponses, owner, bytes, eventLoop).map(Acquisition.Granted.class::isInstance);
    }

    static Mono<Void> giveBack(Acquisition.Granted taken) {
        return Flux.fromIterable(taken.statuses())
                .flatMap(status -> taken.adjuster().adjust(Operation.Adjust.refunding(status)))
                .then();
    }

    /** The answer when there is no room. It is the caller's own doing only if its own share is used up. */
    static Refusal refusalOf(Acquisition acquisition) {
        return acquisition.statuses().stream()
                .filter(status -> status.refuses() && !status.limit().name().endsWith("total"))
                .findAny()
                .map(own -> Refusal.plain(
                        HttpStatus.TOO_MANY_REQUESTS,
                        Map.of(HttpHeaders.RETRY_AFTER, Long.toString(Waits.seconds(Waits.toldMicros(own)))),
                        "Too many Idempotency-Keys are on record for these credentials, or this address."))
                .orElseGet(() -> Refusal.unavailable("The Idempotency-Key cannot be recorded right now."));
    }

    private Mono<Acquisition> take(List<Limit> limits, Owner owner, int bytes, Executor eventLoop) {
        List<String> subjects = List.of(owner.caller(), owner.address(), "");
        List<Charge> charges = IntStream.range(0, limits.size())
                .mapToObj(i ->
                        new Charge(limits.get(i), Counter.of(limits.get(i), null, List.of(subjects.get(i))), bytes))
                .toList();
        return Charge.canAllFit(charges)
                ? Mono.defer(() -> limiter.acquire(charges, eventLoop))
                : Mono.just(new Acquisition.Denied(List.of()));
    }

    /** The three caps, as limits. The window is one slot longer than keeping is, since its oldest slot fades early. */
    private static List<Limit> limits(String what, IdempotencySettings settings, int quarters) {
        long millis = Division.up(settings.keepFor().toMillis() * SLOTS, SLOTS - 1);
        BiFunction<String, Long, Limit> limit = (whose, bytes) -> requireNonNull(new InlineLimit(
                        Layer.KEY,
                        Map.of(
                                "limit",
                                bytes * quarters / 4 + "/" + millis + "ms",
                                "algorithm",
                                "sliding-window",
                                "slots",
                                "" + SLOTS,
                                "on-store-failure",
                                "closed"),
                        "Idempotency")
                .on("", "idempotency-" + what + "-" + whose, null));
        long perCaller = settings.maxPerCaller().toBytes();
        long total = settings.maxTotal().toBytes();
        return List.of(
                limit.apply("caller", perCaller),
                limit.apply("address", Math.max(perCaller, total / 4)),
                limit.apply("total", total));
    }
}
