package dev.sluice.internal.limiter;

import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.testing.Charges;
import dev.sluice.testing.DrivenStore;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FallbackTest {

    private final AtomicLong clock = new AtomicLong(DrivenStore.START + 7_000_000);
    private final MemoryStore shared = new MemoryStore(100, clock::get);
    private Fallback fallback = fallback(1);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "10/h",
                "10/h algorithm=leaky-bucket queue=9",
                "10/h algorithm=fixed-window",
                "10/month",
                "10/h algorithm=sliding-window",
                "10/h algorithm=sliding-log",
                "10/m block-for=1h"
            })
    void carriesOnFromTheLastReading(String limit) {
        Charge charge = charge(limit, "a");
        Stream.generate(() -> inSharedStore(new Operation.Take(List.of(charge))))
                .limit(6)
                .forEach(reading -> {});
        assertThat(admittedLocally(charge, 20)).isEqualTo(4);

        fallback = fallback(1);
        long wait = Stream.generate(() -> inSharedStore(new Operation.Take(List.of(charge))))
                .limit(5)
                .toList()
                .get(4)
                .waitMicros();
        clock.addAndGet(wait - 1);
        assertThat(admittedLocally(charge, 1)).isZero();
        clock.addAndGet(1);
        assertThat(admittedLocally(charge, 1)).isOne();
    }

    @Test
    void aLimitThatWasRaisedSinceHasTheDifferenceLeft() {
        inSharedStore(new Operation.Adjust(charge("5/month", "a"), 0, 0, 5));

        assertThat(admittedLocally(charge("50/month", "a"), 100)).isEqualTo(45);
    }

    @Test
    void creditIsSpentOnlyFromABalanceThatWasRead() {
        Charge credit = charge("10/lifetime", "a");
        assertThat(fallback.decide(List.of(credit))).isInstanceOf(Acquisition.Failed.class);
        assertThat(admittedLocally(charge("10/lifetime on-store-failure=open", "b"), 20))
                .isEqualTo(20);
        assertThat(credit.limit().failureMode(FailureMode.OPEN)).isEqualTo(FailureMode.LOCAL);

        inSharedStore(new Operation.Adjust(credit, 0, 0, 7));
        assertThat(admittedLocally(credit, 20)).isEqualTo(3);
        clock.addAndGet(TimeUnit.DAYS.toMicros(400));
        assertThat(admittedLocally(charge("15/lifetime", "a"), 20)).isEqualTo(5);
        assertThat(repaid(credit).used()).isEqualTo(15);
    }

    @Test
    void aDebtIsCarriedToo() {
        Charge charge = charge("10/h", "a");
        inSharedStore(new Operation.Adjust(charge, 0, 0, 30));

        clock.addAndGet(TimeUnit.HOURS.toMicros(2));

        assertThat(admittedLocally(charge, 1)).isZero();
    }

    @Test
    void aReplicaTakesItsShareOfWhatWasLeft() {
        fallback = fallback(3);
        Charge used = charge("100/d", "used");
        inSharedStore(new Operation.Adjust(used, 0, 0, 70));

        assertThat(admittedLocally(charge("100/d", "fresh"), 200)).isEqualTo(34);
        assertThat(admittedLocally(used, 200)).isEqualTo(10);
        assertThat(admittedLocally(charge(Charges.limit("100/d"), "large", 90), 2))
                .isOne();
    }

    @Test
    void arrearsAreTakenOnceAndOnlyForTheCurrentWindow() {
        Charge charge = charge("10/h algorithm=fixed-window", "a");
        admittedLocally(charge, 20);
        clock.addAndGet(TimeUnit.HOURS.toMicros(1));
        admittedLocally(charge, 3);

        assertThat(repaid(charge).used()).isEqualTo(3);
        assertThat(repaid(charge).used()).isEqualTo(3);
    }

    @Test
    void anOutageOverTheEndOfAMonthIsBilledToBothMonths() {
        Charge charge = charge("100/month", "a");
        admittedLocally(charge, 7);
        clock.addAndGet(TimeUnit.DAYS.toMicros(17));
        admittedLocally(charge, 2);
        assertThat(repaid(charge)).returns(2L, StoreResult::used).returns(7L, StoreResult::lastMonth);
    }

    @ParameterizedTest
    @ValueSource(strings = {"token-bucket", "fixed-window", "sliding-window", "sliding-log"})
    void aRefundIsNeverLostWhereverTheOutageStartsOrEnds(String algorithm) {
        Charge charge = charge("10/d algorithm=" + algorithm, "a");
        Operation.Adjust fromBefore = new Operation.Adjust(charge, clock.get(), 1, 0);
        inSharedStore(new Operation.Take(List.of(charge)));
        clock.addAndGet(1_234_567);
        fallback.adjustLater(fromBefore);
        for (int i = 0; i < 30; i++) {
            clock.addAndGet(1_234_567);
            refundLocally(fallback.decide(List.of(charge)));
        }
        Acquisition running = fallback.decide(List.of(charge));
        clock.addAndGet(1_234_567);
        assertThat(repaid(charge).used()).isOne();
        refundLocally(running);
        assertThat(repaid(charge).used()).isZero();
    }

    @Test
    void aLimitThatFailsOpenIsBilledAndABucketOnlyEmptied() {
        Charge monthly = charge("10/month on-store-failure=open", "a");
        Charge bucket = charge("10/h on-store-failure=open", "a");
        assertThat(admittedLocally(monthly, 50) + admittedLocally(bucket, 50)).isEqualTo(100);
        refundLocally(fallback.decide(List.of(monthly)));
        assertThat(List.of(repaid(monthly).used(), repaid(bucket).used())).containsExactly(50L, 10L);
    }

    private static void refundLocally(Acquisition acquisition) {
        Acquisition.Granted granted = (Acquisition.Granted) acquisition;
        granted.adjuster()
                .adjust(Operation.Adjust.refunding(granted.taken().get(0)))
                .block();
    }

    /** The shared counter, once it has been told of the unsynced usage. */
    private StoreResult repaid(Charge charge) {
        fallback.unsynced().pay(charge).forEach(shared::runNow);
        fallback.unsynced().release(charge);
        return shared.runNow(new Operation.Inspect(charge, false));
    }

    @Test
    void tokensThatCameBackDuringAnOutageAreNotSpentTwice() {
        Charge charge = charge("100/h", "a");
        inSharedStore(new Operation.Adjust(charge, 0, 0, 100));
        for (int i = 0; i < 50; i++) {
            clock.addAndGet(TimeUnit.SECONDS.toMicros(36));
            assertThat(admittedLocally(charge, 2)).isOne();
        }

        assertThat(repaid(charge).used()).isEqualTo(100);
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "open"})
    void aBucketThatThisReplicaHasNotSeenIsOwedAllThatWasAdmitted(String mode) {
        Charge charge = charge("100/h on-store-failure=" + mode, "a");
        shared.runNow(new Operation.Adjust(charge, 0, 0, 60));
        for (int i = 0; i < 15; i++) {
            admittedLocally(charge, 1);
            clock.addAndGet(TimeUnit.SECONDS.toMicros(40));
        }
        assertThat(repaid(charge).used()).isEqualTo(60 + 15 - 16);
    }

    @Test
    void aStoreThatComesAndGoesDoesNotRefillTheLocalCounter() {
        Charge charge = charge("20/15m", "a");
        long admitted = 0;
        for (int flaps = 0; flaps < 5; flaps++) {
            inSharedStore(new Operation.Take(List.of(charge)));
            admitted += admittedLocally(charge, 30);
        }

        assertThat(admitted).isEqualTo(19);
    }

    @ParameterizedTest
    @ValueSource(strings = {"10_000/month", "10_000/m algorithm=fixed-window"})
    void aNewerReadingReplacesAnOlderOneDownwardsToo(String limit) {
        Charge reserve = charge(Charges.limit(limit), "a", 10_000);
        Charge one = reserve.withCost(1);
        inSharedStore(new Operation.Take(List.of(reserve)));
        assertThat(admittedLocally(one, 1)).isZero();

        inSharedStore(Operation.Adjust.settling(reserve, clock.get(), 10_000, 85));

        assertThat(admittedLocally(reserve.withCost(9915), 1)).isOne();
        assertThat(admittedLocally(one, 1)).isZero();
    }

    @Test
    void aReserveThatEndsDuringAnOutageIsFreeAtOnce() {
        Charge reserve = charge(Charges.limit("100/month"), "a", 100);
        inSharedStore(new Operation.Take(List.of(reserve)));

        fallback.adjustLater(Operation.Adjust.settling(reserve, clock.get(), 100, 85));

        assertThat(admittedLocally(reserve.withCost(1), 100)).isEqualTo(15);
    }

    @Test
    void aLateCostThatMissedTheStoreCountsLocally() {
        Charge charge = charge("100/m", "a");
        inSharedStore(new Operation.Take(List.of(charge)));

        fallback.adjustLater(new Operation.Adjust(charge, 0, 0, 90));

        assertThat(admittedLocally(charge, 100)).isEqualTo(9);
    }

    @Test
    void aFloodOfAddressesDoesNotPushOutATenantsArrears() {
        Limit limit = Charges.limit("10/d");
        Charge tenants = new Charge(limit, Counter.of(limit, "acme", List.of()), 1);
        admittedLocally(tenants, 1);

        IntStream.range(0, 60_000).forEach(i -> admittedLocally(charge(limit, "s" + i, 1), 2));

        assertThat(fallback.unsynced().charges().count().block()).isEqualTo(50_001);
        assertThat(repaid(tenants).used()).isOne();
    }

    private Reading inSharedStore(Operation operation) {
        StoreResult result = shared.runNow(operation);
        fallback.learn(operation.charges(), result);
        return result.readings().get(0);
    }

    private long admittedLocally(Charge charge, int requests) {
        return Stream.generate(() -> fallback.decide(List.of(charge)))
                .limit(requests)
                .filter(Acquisition.Granted.class::isInstance)
                .count();
    }

    private Fallback fallback(int replicas) {
        return new Fallback(
                100,
                new TimeSource(() -> Instant.EPOCH.plus(clock.get(), ChronoUnit.MICROS), () -> clock.get() * 1000),
                FailureMode.LOCAL,
                replicas,
                new SimpleMeterRegistry());
    }
}
