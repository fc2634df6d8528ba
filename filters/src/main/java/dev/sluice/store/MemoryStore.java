package dev.sluice.store;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.sluice.count.Tally;
import dev.sluice.match.Charge;
import dev.sluice.match.Counter;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import reactor.core.publisher.Mono;

/** Counters in this process. When there are too many, those used least often make room, so a busy client stays. */
public final class MemoryStore implements Store {

    private final LongSupplier clock;
    private final Map<Counter, Tally> counters;

    /** The clock gives microseconds since the Unix epoch and never runs backwards. */
    public MemoryStore(long maxCounters, LongSupplier clock) {
        this(
                Caffeine.newBuilder()
                        .maximumWeight(maxCounters)
                        .weigher((Counter counter, Tally tally) -> tally.weight())
                        .expireAfter(Expiry.writing((Counter counter, Tally tally) ->
                                Duration.of(tally.lifetime(), ChronoUnit.MICROS).plusSeconds(1)))
                        .ticker(() -> clock.getAsLong() * 1000)
                        .executor(Runnable::run)
                        .build()
                        .asMap(),
                clock);
    }

    /** For an owner that sees to the map's size itself. */
    public MemoryStore(Map<Counter, Tally> counters, LongSupplier clock) {
        this.counters = counters;
        this.clock = clock;
    }

    @Override
    public Mono<List<Verdict>> run(List<Operation> operations) {
        return Mono.fromSupplier(() -> operations.stream().map(this::runNow).toList());
    }

    /** One lock makes an operation atomic. It is held for a little arithmetic, never across a wait. */
    public synchronized Verdict runNow(Operation operation) {
        long now = clock.getAsLong();
        if (operation instanceof Operation.Adjust adjust) {
            Tally tally = tallyOf(adjust.charge(), now).adjusted(adjust.chargedAt(), adjust.refund(), adjust.extra());
            counters.put(adjust.charge().counter(), tally);
            return new Verdict(now, List.of(Reading.of(tally, 0, 0)));
        }
        if (operation instanceof Operation.Inspect inspect) {
            return inspect(inspect, now);
        }
        return new Verdict(now, take(operation.charges(), now));
    }

    /** Replaces the charge's counter, unless that has less left. */
    public synchronized void tighten(Charge charge, Tally other) {
        long now = clock.getAsLong();
        Tally aged = other.at(now, charge.quota());
        if (aged.remaining() <= tallyOf(charge, now).remaining()) {
            counters.put(charge.counter(), aged);
        }
    }

    long size() {
        return List.copyOf(counters.keySet()).size();
    }

    private Verdict inspect(Operation.Inspect inspect, long now) {
        Charge charge = inspect.charge();
        Tally found = tallyOf(charge, now);
        Tally tally = inspect.clear() ? found.cleared() : found;
        if (inspect.clear()) {
            counters.put(charge.counter(), tally);
        }
        Reading reading = Reading.of(tally, tally.waitFor(charge.cost()), 0);
        return new Verdict(now, List.of(reading), found.used(), found.lastMonth());
    }

    private List<Reading> take(List<Charge> charges, long now) {
        Tally[] tallies = new Tally[charges.size()];
        long[] waits = new long[charges.size()];
        boolean admitted = true;
        for (int i = 0; i < tallies.length; i++) {
            tallies[i] = tallyOf(charges.get(i), now);
            waits[i] = tallies[i].waitFor(charges.get(i).cost());
            admitted &= waits[i] == 0 || charges.get(i).quota().shadow();
        }
        List<Reading> readings = new ArrayList<>(tallies.length);
        for (int i = 0; i < tallies.length; i++) {
            boolean taken = admitted && waits[i] == 0;
            Tally tally = taken
                    ? tallies[i].admitting(charges.get(i).cost())
                    : waits[i] > 0 ? tallies[i].refusing() : tallies[i];
            // A counter that refuses is written too: the wait it names must hold under today's numbers.
            if (taken || waits[i] > 0) {
                counters.put(charges.get(i).counter(), tally);
            }
            readings.add(Reading.of(tally, waits[i], taken ? tallies[i].delay() : 0));
        }
        return readings;
    }

    private Tally tallyOf(Charge charge, long now) {
        Tally kept = counters.get(charge.counter());
        return kept == null ? Tally.unused(charge.quota(), now) : kept.at(now, charge.quota());
    }
}
