package dev.sluice.internal.limiter;

import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.testing.DrivenStore;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class RefusalCacheTest {

    private final AtomicLong clock = new AtomicLong(DrivenStore.START);
    private final MemoryStore store = new MemoryStore(1000, clock::get);
    private final RefusalCache refusals = new RefusalCache(clock::get);
    private final Charge hourly = charge("1/h", "a");
    private int asked;

    @Test
    void aRefusalIsRepeatedForASecondAsTheStoreWouldGiveIt() {
        List<Charge> request = List.of(charge("100/d", "a"), hourly);
        decide(request);
        decide(request);

        clock.addAndGet(999_999);
        assertThat(decide(request)).isEqualTo(acquire(request));
        assertThat(asked).isEqualTo(2);

        clock.addAndGet(1);
        decide(request);
        assertThat(asked).isEqualTo(3);
    }

    @Test
    void aRefusalIsNotRepeatedPastItsWait() {
        List<Charge> request = List.of(charge("10/s burst=1", "a"));
        decide(request);
        decide(request);

        clock.addAndGet(100_000);

        assertThat(decide(request)).isInstanceOf(Acquisition.Granted.class);
    }

    @Test
    void aRaisedLimitAdmitsAtOnce() {
        decide(List.of(hourly));
        decide(List.of(hourly));

        assertThat(decide(List.of(charge("2/h", "a")))).isInstanceOf(Acquisition.Granted.class);
    }

    @Test
    void aLimitThatDidNotRefuseIsNotHeldAgainstOtherRequests() {
        Charge daily = charge("100/d", "a");
        decide(List.of(daily, hourly));
        decide(List.of(daily, hourly));

        assertThat(decide(List.of(daily))).isInstanceOf(Acquisition.Granted.class);
    }

    @Test
    void anotherLimitsLongerWaitIsNotMissed() {
        Charge daily = charge("1/d", "a");
        decide(List.of(hourly, daily));
        decide(List.of(hourly));

        assertThat(((Acquisition.Denied) decide(List.of(hourly, daily))).statuses())
                .hasSize(2)
                .allMatch(LimitStatus::refuses);
    }

    @Test
    void aFloodCannotReachTheStoreByVaryingItsOtherCharges() {
        decide(List.of(hourly));

        for (int i = 0; i < 200; i++) {
            assertThat(decide(List.of(charge("5/d", "project" + i), hourly))).isInstanceOf(Acquisition.Denied.class);
        }
        assertThat(asked).isEqualTo(5);
    }

    private Acquisition decide(List<Charge> charges) {
        return refusals.recallOr(charges, () -> {
                    asked++;
                    return Mono.just(acquire(charges));
                })
                .block();
    }

    private Acquisition acquire(List<Charge> charges) {
        return new LocalRateLimiter(store).acquire(charges, Runnable::run).block();
    }
}
