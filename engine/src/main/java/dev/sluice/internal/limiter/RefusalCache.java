package dev.sluice.internal.limiter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Repeats a refusal for up to a second without asking the store, so that a flood hardly touches it.
 *
 * <p>A refusal is filed under each counter that refused, and repeated whole for a request with the same charges. A
 * request with other charges beside that counter goes to the store, since one of those may have the longer wait. But a
 * flood can vary its other charges without end, so after a few such mixes the counter answers alone.
 */
final class RefusalCache {

    private static final Duration MAX_AGE = Duration.ofSeconds(1);
    private static final int MIXES_PER_COUNTER = 4;
    private static final int MAX_COUNTERS = 10_000;

    /** {@code until} counts from the question and ageing from the answer, so that both err on the client's side. */
    private record Refusal(List<LimitStatus> statuses, long answered, long until) {

        @Nullable
        LimitStatus find(Charge charge) {
            for (LimitStatus status : statuses) {
                Charge known = status.charge();
                // Comparing the numbers makes a raised limit take effect at once.
                if (known.counter().equals(charge.counter())
                        && Objects.equals(known.quota(), charge.quota())
                        && known.needed() == charge.needed()) {
                    return status;
                }
            }
            return null;
        }
    }

    private final LongSupplier clock;
    private final Cache<Counter, List<Refusal>> byCounter;

    RefusalCache(LongSupplier clock) {
        this.clock = clock;
        this.byCounter = Caffeine.newBuilder()
                .maximumSize(MAX_COUNTERS)
                .expireAfterWrite(MAX_AGE)
                .ticker(() -> clock.getAsLong() * 1000)
                .executor(Runnable::run)
                .build();
    }

    Mono<Acquisition> recallOr(List<Charge> charges, Supplier<Mono<Acquisition>> ask) {
        long now = clock.getAsLong();
        Acquisition recalled = recall(charges, now);
        return recalled != null
                ? Mono.just(recalled)
                : ask.get().doOnNext(acquisition -> {
                    if (acquisition instanceof Acquisition.Denied denied) {
                        remember(denied.statuses(), now);
                    }
                });
    }

    void forget(Counter counter) {
        byCounter.invalidate(counter);
    }

    private @Nullable Acquisition recall(List<Charge> charges, long now) {
        Acquisition partial = null;
        for (Charge charge : charges) {
            List<Refusal> refusals = current(charge, now);
            for (Refusal refusal : refusals) {
                List<LimitStatus> statuses = replay(refusal, charges, now);
                if (statuses.size() == charges.size()) {
                    return new Acquisition.Denied(statuses);
                }
                if (refusals.size() == MIXES_PER_COUNTER) {
                    partial = new Acquisition.Denied(statuses);
                }
            }
        }
        return partial;
    }

    private void remember(List<LimitStatus> statuses, long asked) {
        long now = clock.getAsLong();
        // Once the shortest wait is over, the statuses are out of date.
        long lifetime = statuses.stream()
                .filter(LimitStatus::refuses)
                .mapToLong(status -> status.reading().waitMicros())
                .reduce(TimeUnit.MICROSECONDS.convert(MAX_AGE), Math::min);
        Refusal refusal = new Refusal(statuses, now, asked + lifetime);
        for (LimitStatus status : statuses) {
            // A slot or a reserve can come free at any moment, on any replica.
            if (status.refuses() && status.knowsItsWait()) {
                Stream<Refusal> otherMixes = current(status.charge(), now).stream()
                        .filter(other -> statuses.stream().anyMatch(own -> other.find(own.charge()) == null));
                byCounter.put(
                        status.charge().counter(),
                        Stream.concat(Stream.of(refusal), otherMixes)
                                .limit(MIXES_PER_COUNTER)
                                .toList());
            }
        }
    }

    private List<Refusal> current(Charge charge, long now) {
        List<Refusal> refusals = byCounter.getIfPresent(charge.counter());
        if (refusals == null) {
            return List.of();
        }
        List<Refusal> current = new ArrayList<>(refusals);
        current.removeIf(refusal -> now >= refusal.until() || refusal.find(charge) == null);
        return current;
    }

    private static List<LimitStatus> replay(Refusal refusal, List<Charge> charges, long now) {
        List<LimitStatus> statuses = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            LimitStatus status = refusal.find(charge);
            if (status != null) {
                statuses.add(status.of(charge).after(Math.max(0, now - refusal.answered())));
            }
        }
        return statuses;
    }
}
