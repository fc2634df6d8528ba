package dev.sluice.internal.algorithm;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;

class TokenBucketTest {

    private static final long START = 1_800_000_000_000_000L;
    private static final long YEAR = TimeUnit.DAYS.toMicros(365);

    @Property(seed = "1", tries = 300)
    void refillsTheSameInManyStepsAsInOne(
            @ForAll @LongRange(min = 1, max = Rate.MAX_COUNT) long count,
            @ForAll @LongRange(min = 1, max = 31_000_000_000L) long periodMillis,
            @ForAll long seed) {
        Quota quota = bucket(count, periodMillis, Rate.MAX_COUNT);
        CounterState empty = CounterState.unused(quota, START).admitting(quota.capacity());
        Random random = new Random(seed);
        CounterState stepped = empty;
        long now = START;
        for (int i = 0; i < 200; i++) {
            now += random.nextLong(periodMillis * 10);
            stepped = stepped.at(now, quota);
        }

        BigInteger exact = BigInteger.valueOf(count)
                .multiply(BigInteger.valueOf(now - START))
                .divide(BigInteger.valueOf(periodMillis * 1000));
        assertThat(stepped.resetIn()).isEqualTo(empty.at(now, quota).resetIn());
        assertThat(stepped.remaining()).isEqualTo(Math.min(exact.longValueExact(), quota.capacity()));
    }

    @Test
    void theSlowestRateWithTheLargestBurstDoesNotOverflow() {
        Quota quota = bucket(1, Period.MAX_LENGTH.toMillis(), Rate.MAX_COUNT);
        CounterState empty = CounterState.unused(quota, START).admitting(quota.capacity());

        assertThat(empty.resetIn()).isEqualTo(100 * YEAR);
        assertThat(empty.waitFor(1)).isEqualTo(quota.period().micros());
    }

    @Test
    void theFastestRateAfterALongRestDoesNotOverflow() {
        Quota quota = bucket(Rate.MAX_COUNT, 1, 5);

        assertThat(CounterState.unused(quota, START)
                        .admitting(5)
                        .at(START + YEAR, quota)
                        .remaining())
                .isEqualTo(5);
    }

    private static Quota bucket(long count, long periodMillis, long burst) {
        return new Quota(
                Algorithm.TOKEN_BUCKET,
                new Rate(count, Period.of(Duration.ofMillis(periodMillis))),
                burst,
                0,
                0,
                Mode.ENFORCE);
    }
}
