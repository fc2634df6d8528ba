package dev.sluice.store;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.sluice.count.Quota;
import dev.sluice.count.Usage;
import dev.sluice.match.Charge;
import dev.sluice.match.Counter;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import reactor.core.publisher.Mono;

/** Counters in this process. When there are too many, those used least often make room, so a busy client stays. */
public final class MemoryStore implements Store {

    private record Kept(Usage usage, long resetMicros) {}

    private final LongSupplier clock;
    private final Cache<Counter, Kept> counters;

    /** The clock gives microseconds since the Unix epoch and never runs backwards. */
    public MemoryStore(long maxCounters, LongSupplier clock) {
        this.clock = clock;
        this.counters = Caffeine.newBuilder()
                .maximumSize(maxCounters)
                .expireAfter(Expiry.writing((Counter counter, Kept kept) ->
                        Duration.of(kept.resetMicros(), ChronoUnit.MICROS).plusSeconds(1)))
                .ticker(() -> clock.getAsLong() * 1000)
                .executor(Runnable::run)
                .build();
    }

    @Override
    public Mono<List<Verdict>> take(List<List<Charge>> requests) {
        return Mono.fromSupplier(() -> requests.stream().map(this::takeNow).toList());
    }

    /** One lock makes the charges atomic. It is held for a little arithmetic, never across a wait. */
    public synchronized Verdict takeNow(List<Charge> charges) {
        long now = clock.getAsLong();
        Usage[] usages = new Usage[charges.size()];
        long[] waits = new long[charges.size()];
        boolean admitted = true;
        for (int i = 0; i < usages.length; i++) {
            usages[i] = usageOf(charges.get(i), now);
            waits[i] = usages[i].waitFor(charges.get(i).cost(), now);
            admitted &= waits[i] == 0;
        }
        List<Reading> readings = new ArrayList<>(usages.length);
        for (int i = 0; i < usages.length; i++) {
            Usage usage = admitted ? usages[i].plus(charges.get(i).cost()) : usages[i];
            Reading reading = new Reading(usage.remaining(), usage.resetIn(now), waits[i]);
            // A counter that refuses is written too: the wait it names must hold under today's numbers.
            if (admitted || reading.refuses()) {
                counters.put(charges.get(i).counter(), new Kept(usage, reading.resetMicros()));
            }
            readings.add(reading);
        }
        return new Verdict(now, readings);
    }

    long size() {
        counters.cleanUp();
        return counters.estimatedSize();
    }

    private Usage usageOf(Charge charge, long now) {
        Quota quota = charge.quota();
        Kept kept = counters.getIfPresent(charge.counter());
        return kept == null
                ? quota.algorithm().unused(quota, now)
                : kept.usage().at(now, quota);
    }
}
