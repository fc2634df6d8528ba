package dev.sluice.internal.idempotency;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.load.InlineLimit;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.store.Operation;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.util.unit.DataSize;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Caps what is kept. The caps are ordinary limits on bytes, over a window as long as responses are kept, so they share
 * the counters' breaker, and fail closed.
 *
 * <p>Tenants have half of the room, and all other callers the other half, since anyone can invent those. Of each cap,
 * half is for keys and half for responses. When responses have no room, keys are still recorded, and requests run once.
 */
final class StorageQuota {

    /** What the store spends on a key, beside its response. */
    private static final int BYTES_PER_KEY = 256;

    private static final long USUAL_TOTAL = DataSize.ofGigabytes(1).toBytes();
    private static final int SLOTS = 25;

    /** Whose room is capped. */
    enum Cap {
        CALLER,
        ADDRESS,
        TENANTS,
        OTHERS
    }

    /** Who takes room: the subject under each cap that it meets. */
    record Owner(Map<Cap, String> subjects) {

        static Owner of(Caller caller, List<String> credentials, String address) {
            if (caller.tenant() != null) {
                return new Owner(Map.of(Cap.CALLER, "tenant " + caller.tenant(), Cap.TENANTS, ""));
            }
            String who = caller.user() != null
                    ? "user " + caller.user()
                    : credentials.isEmpty() ? address : Digests.of(credentials);
            return new Owner(Map.of(Cap.CALLER, who, Cap.ADDRESS, address, Cap.OTHERS, ""));
        }
    }

    private final RateLimiter limiter;
    private final Map<Cap, Limit> forKeys;
    private final Map<Cap, Limit> forResponses;

    StorageQuota(RateLimiter limiter, IdempotencySettings settings, boolean inTheHeap) {
        long total = settings.maxTotal() != null
                ? settings.maxTotal().toBytes()
                : Math.min(USUAL_TOTAL, inTheHeap ? Runtime.getRuntime().maxMemory() / 2 : Long.MAX_VALUE);
        long perCaller =
                settings.maxPerCaller() != null ? settings.maxPerCaller().toBytes() : total / 8;
        Map<Cap, Long> bytes = Map.of(
                Cap.CALLER,
                perCaller,
                Cap.ADDRESS,
                Math.max(perCaller / 2, total / 16),
                Cap.TENANTS,
                total / 2,
                Cap.OTHERS,
                total / 2);
        this.limiter = limiter;
        this.forKeys = limits("keys", bytes, settings.keepFor());
        this.forResponses = limits("responses", bytes, settings.keepFor());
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
    Refusal refusalOf(Acquisition acquisition) {
        List<LimitStatus> full =
                acquisition.statuses().stream().filter(LimitStatus::refuses).toList();
        if (full.isEmpty()) {
            return Refusal.unavailable("The Idempotency-Key cannot be recorded right now.");
        }
        Map<String, String> wait = Map.of(
                HttpHeaders.RETRY_AFTER, Long.toString(Waits.seconds(Waits.toldMicros(LimitStatus.binding(full)))));
        return Stream.of(Cap.CALLER, Cap.ADDRESS)
                        .map(forKeys::get)
                        .anyMatch(own ->
                                full.stream().anyMatch(status -> status.limit().equals(own)))
                ? Refusal.plain(
                        HttpStatus.TOO_MANY_REQUESTS,
                        wait,
                        "Too many Idempotency-Keys are on record for this caller, or this address.")
                : Refusal.plain(
                        HttpStatus.SERVICE_UNAVAILABLE, wait, "The gateway has no room for more Idempotency-Keys.");
    }

    private Mono<Acquisition> take(Map<Cap, Limit> limits, Owner owner, int bytes, Executor eventLoop) {
        List<Charge> charges = new ArrayList<>();
        owner.subjects().forEach((cap, subject) -> {
            Limit limit = requireNonNull(limits.get(cap));
            charges.add(new Charge(limit, Counter.of(limit, null, List.of(subject)), bytes));
        });
        return Charge.canAllFit(charges)
                ? Mono.defer(() -> limiter.acquire(charges, eventLoop))
                : Mono.just(new Acquisition.Denied(List.of()));
    }

    /** Half of each cap, as a limit. The window is one slot longer than keeping is, since its oldest slot fades early. */
    private static Map<Cap, Limit> limits(String what, Map<Cap, Long> bytes, Duration keepFor) {
        long millis = Division.up(keepFor.toMillis() * SLOTS, SLOTS - 1);
        Map<Cap, Limit> limits = new EnumMap<>(Cap.class);
        bytes.forEach((cap, size) -> {
            Map<String, String> fields = Map.of(
                    "limit",
                    Math.max(size / 2, BYTES_PER_KEY) + "/" + millis + "ms",
                    "algorithm",
                    "sliding-window",
                    "slots",
                    "" + SLOTS,
                    "on-store-failure",
                    "closed");
            String name = "idempotency-" + what + "-" + cap.name().toLowerCase(Locale.ROOT);
            limits.put(cap, requireNonNull(new InlineLimit(Layer.KEY, fields, "Idempotency").on("", name, null)));
        });
        return limits;
    }
}
