package dev.sluice.internal.store;

import static dev.sluice.testing.Charges.allFit;
import static dev.sluice.testing.Charges.charge;
import static dev.sluice.testing.Charges.limit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.policy.Limit;
import dev.sluice.testing.DrivenStore;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

class MemoryStoreTest extends StoreContract {

    private final AtomicLong clock = new AtomicLong(DrivenStore.START);
    private final MemoryStore small = new MemoryStore(1000, clock::get);

    @Override
    protected DrivenStore emptyStore() {
        return DrivenStore.inMemory();
    }

    @Test
    void aFloodOfSubjectsNeitherGrowsItNorFreesABusyClient() {
        Limit limit = limit("1/h");
        List<Charge> busy = List.of(charge(limit, "busy", 1));
        int admitted = 0;

        for (int i = 0; i < 50_000; i++) {
            take(List.of(charge(limit, "s" + i, 1)));
            if (i % 100 == 0 && allFit(take(busy))) {
                admitted++;
            }
        }

        assertThat(admitted).isEqualTo(1);
        assertThat(small.size()).isEqualTo(1000);
    }

    @Test
    void forgetsACounterOnceItsQuotaIsBack() {
        take(List.of(charge("1/m", "a"), charge("1/h", "a")));
        clock.addAndGet(TimeUnit.MINUTES.toMicros(5));

        assertThat(small.size()).isEqualTo(1);
    }

    @Test
    void threadsTogetherGetExactlyTheLimit() {
        List<Charge> request = List.of(charge("5000/d", "a"), charge("9000/h", "a"));

        assertThat(Flux.range(0, 20_000)
                        .parallel(4)
                        .runOn(Schedulers.boundedElastic())
                        .filter(i -> allFit(take(request)))
                        .sequential()
                        .count()
                        .block())
                .isEqualTo(5000);
    }

    @Test
    void aLongLogCountsAsManyCounters() {
        Limit log = limit("800/h algorithm=sliding-log");
        for (int i = 0; i < 800 * 100; i++) {
            clock.incrementAndGet();
            take(List.of(charge(log, "s" + i / 800, 1)));
        }

        assertThat(small.size()).isLessThan(30);
    }

    private StoreResult take(List<Charge> charges) {
        return small.runNow(new Operation.Take(charges));
    }
}
