package dev.sluice.internal.idempotency;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.util.unit.DataSize;
import reactor.core.publisher.Mono;

/**
 * Caps what is kept. The caps are ordinary limits on bytes, over a window as long as responses are kept, so they share
 * the counters' breaker, and fail closed.
 *
 * <p>Known callers have half of the room, and unknown ones the other half, since anyone can invent those. A reserve of keys, in small shares, is for when a few known callers have filled their pool. Of each cap,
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
        KNOWN,
        UNKNOWN,
        RESERVE,
        SHARE_OF_RESERVE
    }

    /** Who takes room: the subject under each cap that it meets. */
    record Owner(Map<Cap, String> subjects) {

        Owner inTheReserve() {
            return new Owner(Map.of(Cap.SHARE_OF_RESERVE, requireNonNull(subjects.get(Cap.CALLER)), Cap.RESERVE, ""));
        }

        static Owner of(Caller caller, List<String> credentials, String address) {
            if (caller.tenant() != null) {
                return new Owner(Map.of(Cap.CALLER, "tenant " + caller.tenant(), Cap.KNOWN, ""));
            }
            String who = caller.user() != null
                    ? "user " + caller.user()
                    : credentials.isEmpty() ? address : Digests.of(credentials);
            return new Owner(
                    Map.of(Cap.CALLER, who, Cap.ADDRESS, address, caller.user() != null ? Cap.KNOWN : Cap.UNKNOWN, ""));
        }
    }

    private final RateLimiter limiter;
    private final Map<Cap, Limit> forKeys;
    private final Map<Cap, Limit> forResponses;

    StorageQuota(RateLimiter limiter, IdempotencySettings settings, boolean inTheHeap) {
        long total = settings.maxTotal() != null
                ? settings.maxTotal().toBytes()
                : Math.min(USUAL_TOTAL, inTheHeap ? Runtime.getRuntime().maxMemory() / 2 : Long.MAX_VALUE);
        long perCaller = settings.maxPerCaller() != null
                ? settings.maxPerCaller().toBytes()
                : Math.min(USUAL_TOTAL / 8, total / 4);
        Map<Cap, Long> halves = new EnumMap<>(Map.of(
                Cap.CALLER,
                perCaller / 2,
                Cap.ADDRESS,
                Math.max(perCaller / 4, total / 32),
                Cap.KNOWN,
                total / 4,
                Cap.UNKNOWN,
                total / 4,
                Cap.RESERVE,
                total / 16,
                Cap.SHARE_OF_RESERVE,
                total / 512));
        this.limiter = limiter;
        this.forKeys = limits("keys", halves, settings.keepFor());
        halves.put(Cap.KNOWN, total / 4 - total / 16);
        this.forResponses = limits("responses", halves, settings.keepFor());
    }

    Mono<Acquisition> forAKey(Owner owner, RequestLoop loop) {
        return take(forKeys, owner, BYTES_PER_KEY, loop)
                .flatMap(first -> refusing(first).equals(Set.of(Cap.KNOWN))
                        ? take(forKeys, owner.inTheReserve(), BYTES_PER_KEY, loop)
                                .map(second -> second instanceof Acquisition.Granted ? second : first)
                        : Mono.just(first));
    }

    Mono<Boolean> forAResponse(Owner owner, int bytes, RequestLoop loop) {
        return take(forResponses, owner, bytes, loop).map(Acquisition.Granted.class::isInstance);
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
        return !Collections.disjoint(refusing(acquisition), Set.of(Cap.CALLER, Cap.ADDRESS))
                ? Refusal.plain(
                        HttpStatus.TOO_MANY_REQUESTS,
                        wait,
                        "Too many Idempotency-Keys are on record for this caller, or this address.")
                : Refusal.plain(
                        HttpStatus.SERVICE_UNAVAILABLE, wait, "The gateway has no room for more Idempotency-Keys.");
    }

    private Set<Cap> refusing(Acquisition acquisition) {
        return acquisition.statuses().stream()
                .filter(LimitStatus::refuses)
                .flatMap(status ->
                        Stream.of(Cap.values()).filter(cap -> status.limit().equals(forKeys.get(cap))))
                .collect(Collectors.toSet());
    }

    private Mono<Acquisition> take(Map<Cap, Limit> limits, Owner owner, int bytes, RequestLoop loop) {
        List<Charge> charges = new ArrayList<>();
        owner.subjects().forEach((cap, subject) -> {
            Limit limit = requireNonNull(limits.get(cap));
            charges.add(new Charge(limit, Counter.of(limit, null, List.of(subject)), bytes));
        });
        return Charge.canAllFit(charges)
                ? Mono.defer(() -> limiter.acquire(charges, loop))
                : Mono.just(new Acquisition.Denied(List.of()));
    }

    /** Each cap, as a limit. The window is one slot longer than keeping is, since its oldest slot fades early. */
    private static Map<Cap, Limit> limits(String what, Map<Cap, Long> bytes, Duration keepFor) {
        Period period = Period.of(Duration.ofMillis(Division.up(keepFor.toMillis() * SLOTS, SLOTS - 1)));
        Map<Cap, Limit> limits = new EnumMap<>(Cap.class);
        bytes.forEach((cap, size) -> {
            long count = Math.max(size, BYTES_PER_KEY);
            Quota quota = new Quota(
                    Algorithm.SLIDING_WINDOW,
                    new Rate(count, period),
                    count,
                    Division.up(period.micros(), SLOTS),
                    0,
                    Mode.ENFORCE);
            String name = "idempotency-" + what + "-" + cap.name().toLowerCase(Locale.ROOT);
            limits.put(cap, Limit.internal(name, quota));
        });
        return limits;
    }
}
