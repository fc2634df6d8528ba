package dev.sluice.internal.store.redis;

import static dev.sluice.testing.Charges.allFit;
import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.store.StoreContract;
import dev.sluice.testing.Charges;
import dev.sluice.testing.DrivenStore;
import dev.sluice.testing.ExtendedData;
import dev.sluice.testing.ReleasedData;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RedisContractTest extends StoreContract {

    @AutoClose
    static final DrivenRedis redis = new DrivenRedis();

    @Override
    protected DrivenStore emptyStore() {
        return redis.emptied();
    }

    @ParameterizedTest
    @EnumSource(names = "IN_FLIGHT", mode = EnumSource.Mode.EXCLUDE)
    void aClockThatStepsBackGivesNothingAway(Algorithm algorithm) {
        List<List<Charge>> request = List.of(List.of(charge(Charges.of(algorithm, 2, "10s"), "a", 1)));
        long earlier = DrivenStore.START - TimeUnit.SECONDS.toMicros(30);
        redis.takeAt(DrivenStore.START, request);

        assertThat(allFit(redis.takeAt(earlier, request).get(0))).isTrue();
        long wait = redis.takeAt(earlier, request).get(0).readings().get(0).waitMicros();
        assertThat(allFit(redis.takeAt(DrivenStore.START, request).get(0))).isFalse();
        assertThat(allFit(redis.takeAt(earlier + wait - 1, request).get(0))).isFalse();
        assertThat(allFit(redis.takeAt(earlier + wait, request).get(0))).isTrue();
    }

    @Test
    void theCountersOfTheFirstReleaseOpen() {
        redis.emptied().setAll(ReleasedData.redis());
        ReleasedData.assertCounters(redis, ReleasedData.time());
    }

    @Test
    void theCalendarsAndPagesOfTheSecondReleaseOpen() {
        redis.emptied().setAll(ExtendedData.strings());

        assertThat(ExtendedData.read(redis, "log", ExtendedData.TIME).used()).isEqualTo(600);
        assertThat(ExtendedData.read(redis, "log", ExtendedData.HUNDREDTH_OF_THE_LOG.plus(1, ChronoUnit.DAYS))
                        .used())
                .isEqualTo(500);
        ExtendedData.assertTheMonth(redis);
    }
}
