package dev.sluice.store;

import static dev.sluice.testing.Charges.charge;
import static dev.sluice.testing.Charges.limit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.count.Algorithm;
import dev.sluice.match.Charge;
import dev.sluice.policy.Limit;
import java.time.YearMonth;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What every store does. */
public abstract class StoreContract {

    private static final long SECOND = 1_000_000;

    private DrivenStore store;
    private long now = DrivenStore.START;

    /** A store with no counters in it. */
    protected abstract DrivenStore emptyStore();

    @BeforeEach
    void startEmpty() {
        store = emptyStore();
    }

    /** Each step is "seconds:cost=remaining", or "seconds:cost>seconds to wait" for a refusal. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        3/s burst=1                  | 0:1=0 0:1>0.333334 0.333333:1>0.000001 0.333334:1=0
        1/10s                        | 0:1=0 9:1>1 10:1=0 100:1=0 100:1>10
        10/s burst=20                | 0:20=0 0.5:5=0 0.5:20>2 9:1=19
        6000/s                       | 0:6000=0 0:1>0.000167 0.001:6=0 0.001:1>0.000167
        1000000/s                    | 0:1000000=0 0.000001:1=0 0.000001:2>0.000002
        100000/d                     | 0:100000=0 0.863:1>0.001 0.864:1=0 86400.864:100000=0
        1/month algorithm=token-bucket | 0:1=0 1:1>2591999 2592000:1=0
        1000000000000/366d           | 0:1000000000000=0 15811200:500000000000=0 15811200:1>0.000032
        2/m algorithm=fixed-window   | 59:1=1 59:1=0 59.5:1>0.5 60:2=0 61:1>59
        3/s algorithm=fixed-window   | 0:2=1 0.25:2>0.75 0.25:1=0 1:3=0
        5/7d algorithm=fixed-window  | 0:5=0 0:1>475200
        2/month                      | 0:2=0 0:1>1425600 1425600:2=0 1425600:1>2419200
        """)
    void followsItsTimeline(String fields, String timeline) {
        for (String step : timeline.split(" ", -1)) {
            String[] parts = step.split("[:=>]", -1);
            now = DrivenStore.START + micros(parts[0]);
            Reading reading = take(charge(limit(fields), "a", Long.parseLong(parts[1])))
                    .readings()
                    .get(0);

            if (step.contains(">")) {
                assertThat(reading.waitMicros()).as(step).isEqualTo(micros(parts[2]));
            } else {
                assertThat(List.of(reading.waitMicros(), reading.remaining()))
                        .as(step)
                        .containsExactly(0L, Long.parseLong(parts[2]));
            }
        }
    }

    @Test
    void saysWhenAllOfTheQuotaIsBack() {
        now += 10 * SECOND;

        assertThat(take(charge(limit("6/m"), "a", 2), charge("6/m algorithm=fixed-window", "a")))
                .isEqualTo(new Verdict(now, List.of(new Reading(4, 20 * SECOND, 0), new Reading(5, 50 * SECOND, 0))));
    }

    @Test
    void aRefusedRequestSpendsNothingFromItsOtherLimits() {
        Charge plan = charge("10/h name=plan", "a");
        Charge endpoint = charge("3/h name=endpoint", "a");

        List<Verdict> verdicts =
                Stream.generate(() -> take(plan, endpoint)).limit(5).toList();

        assertThat(verdicts).map(Verdict::admitted).containsExactly(true, true, true, false, false);
        assertThat(verdicts.get(4).readings().get(0).remaining()).isEqualTo(7);
        assertThat(take(plan).readings().get(0).remaining()).isEqualTo(6);
    }

    @ParameterizedTest
    @EnumSource
    void aBatchIsDecidedInOrderWithinOneTick(Algorithm algorithm) {
        List<Charge> request = List.of(charge("10/m algorithm=" + algorithm, "a"));

        List<Verdict> verdicts = store.takeAt(now, Collections.nCopies(100, request));

        assertThat(verdicts.subList(0, 10)).allMatch(Verdict::admitted);
        assertThat(verdicts.subList(10, 100)).noneMatch(Verdict::admitted);
    }

    @ParameterizedTest
    @EnumSource
    void changingTheNumbersKeepsTheUsage(Algorithm algorithm) {
        take(charge(limit("10/h algorithm=" + algorithm), "a", 8));
        now += 60 * SECOND;

        assertThat(take(charge("5/h algorithm=" + algorithm, "a")).admitted()).isFalse();
        assertThat(take(charge("100/h algorithm=" + algorithm, "a"))
                        .readings()
                        .get(0)
                        .remaining())
                .isEqualTo(92 - 1);
    }

    @Test
    void aLoweredLimitHoldsForAsLongAsItSays() {
        take(charge(limit("10/h"), "a", 10));
        long wait = take(charge("1/h", "a")).readings().get(0).waitMicros();

        now += wait - 1;
        assertThat(take(charge("1/h", "a")).admitted()).isFalse();
        now += 1;
        assertThat(take(charge("1/h", "a")).admitted()).isTrue();
    }

    @Test
    void everySubjectHasItsOwnCounter() {
        for (String subject : List.of("}x", "{x}", "a:b", "", "\0", "x".repeat(8192), "x".repeat(8193))) {
            assertThat(take(charge("1/h", subject)).admitted()).isTrue();
            assertThat(take(charge("1/h", subject)).admitted()).isFalse();
        }
    }

    @Test
    void aRequestMayHaveThousandsOfCharges() {
        Limit limit = limit("1/h");
        Charge[] charges = IntStream.range(0, 9000)
                .mapToObj(i -> charge(limit, "s" + i, 1))
                .toArray(Charge[]::new);

        assertThat(take(charges).admitted()).isTrue();
        assertThat(take(charges).readings()).hasSize(9000).allMatch(Reading::refuses);
    }

    @Test
    void aMonthIsTheCalendarsInEveryYear() {
        Charge charge = charge("1/month", "a");
        for (YearMonth month = YearMonth.of(2027, 2); month.getYear() <= 2101; month = month.plusMonths(1)) {
            long start = TimeUnit.DAYS.toMicros(month.atDay(1).toEpochDay());
            long length = TimeUnit.DAYS.toMicros(month.lengthOfMonth());
            boolean atItsEnd = month.getYear() % 3 == 0;
            now = atItsEnd ? start + length - 1 : start;

            assertThat(take(charge).readings())
                    .as("%s", month)
                    .containsExactly(new Reading(0, atItsEnd ? 1 : length, 0));
        }
    }

    private Verdict take(Charge... charges) {
        return store.takeAt(now, List.of(List.of(charges))).get(0);
    }

    private static long micros(String seconds) {
        return new java.math.BigDecimal(seconds).movePointRight(6).longValueExact();
    }
}
