package dev.sluice.internal.store;

import static dev.sluice.testing.Charges.allFit;
import static dev.sluice.testing.Charges.charge;
import static dev.sluice.testing.Charges.limit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Totals;
import dev.sluice.internal.ledger.SavedTotal;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.policy.Limit;
import dev.sluice.testing.Charges;
import dev.sluice.testing.DrivenStore;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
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
    private static final long DAY = 86_400 * SECOND;

    private DrivenStore store;
    private long now = DrivenStore.START;

    /** A store with no counters in it. */
    protected abstract DrivenStore emptyStore();

    @BeforeEach
    void startEmpty() {
        store = emptyStore();
    }

    /**
     * Each step is "seconds:cost=remaining", or "seconds:cost>seconds to wait" for a refusal. In place of a cost, "+n"
     * adds a late cost, and "-n@seconds" refunds a charge made then.
     */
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
        5/7d algorithm=fixed-window  | 0:5=0 0:1>216000 216000:5=0 216000:1>604800
        3/10s algorithm=sliding-log  | 0:1=2 4:2=0 9:1>1 9:2>5 9.999999:1>0.000001 10:1=0 14:2=0
        10/m algorithm=sliding-window slots=6 | 5:10=0 59:1>2 60:1>1 61:1=0 65:4=0 65:2>2 70:5=0
        10/m algorithm=sliding-window slots=1 | 59:10=0 60:1>6 90:5=0 120:5=0
        10/s algorithm=leaky-bucket queue=2   | 0:1=2 0:1=1 0:1=0 0:1>0.1 0.1:1=0
        10/s algorithm=leaky-bucket queue=0   | 0:1=0 0.05:1>0.05 0.1:1=0
        in-flight=2                  | 0:1=1 1:1=0 2:1>1 3:-1@0=1 3:1=0 25.9:1>1 26:1=0 60:1=1
        10/10s                       | 0:4=6 0:-3@0=9 0:-5@0=10 0:1=9 1:+25=0 1:1>16 17:1=0
        10/m algorithm=fixed-window  | 59:4=6 59:-1@59=7 60:5=5 61:-3@59=5 62:+9=0 62:1>58 120:10=0
        10/m algorithm=sliding-log   | 0:4=6 30:4=2 31:-9@0=6 90:1=9 91:-4@30=9 92:+20=0 92:1>60
        10/m algorithm=sliding-window | 1:4=6 7:4=2 8:-3@1=5 70:1=7 71:-1@1=8
        10/10s                       | 0:10=0 7:7=0 7:-10@0=3 20:10=0 20:-10@7=0
        2/s block-for=10s            | 0:2=0 0:1>10 5:1>5 9:1>1 10:1=1 10:1=0 10:1>10
        1/m block-for=10s            | 0:1=0 0:1>60 55:1>5 59:1>1 60:1=0
        2/month mode=soft            | 0:1=1 0:5=0 0:1=0 0:-4@0=0 0:-2@0=1 1425600:1=1
        10/10s mode=soft             | 0:30=0 0:1=0 21:0=0 26:0=5
        2/month                      | 0:2=0 0:1>1425600 1425600:2=0 1425600:1>2419200
        """)
    void followsItsTimeline(String fields, String timeline) {
        for (String step : timeline.split(" ", -1)) {
            String[] parts = step.split("[:=>]", -1);
            now = DrivenStore.START + micros(parts[0]);
            Reading reading = store.runAt(now, List.of(operation(limit(fields), parts[1])))
                    .get(0)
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

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        3/30s                                 | 0:3           | 10
        3/30s                                 | 0:1 4:1       | 6
        3/30s                                 | 0:3 0:+2      | 30
        3/30s algorithm=sliding-log           | 0:1 12:2      | 18
        10/m algorithm=sliding-window slots=6 | 5:10          | 56
        2/s block-for=10s                     | 0:2 0:1 4:1   | 6
        """)
    void saysWhenMoreOfTheQuotaRemains(String fields, String timeline, long seconds) {
        Reading last = null;
        for (String step : timeline.split(" ", -1)) {
            String[] parts = step.split(":", -1);
            now = DrivenStore.START + micros(parts[0]);
            last = store.runAt(now, List.of(operation(limit(fields), parts[1])))
                    .get(0)
                    .readings()
                    .get(0);
        }

        assertThat(last.moreMicros()).isEqualTo(seconds * SECOND);
    }

    @Test
    void aReserveThatIsNotRenewedLapsesWithinHalfAMinute() {
        Charge whole = charge(limit("10/month by=tenant cost=duration-ms"), "a", 10);
        assertThat(take(whole).readings().get(0))
                .extracting(Reading::remaining, Reading::reserved)
                .containsExactly(0L, 10L);

        now += 24 * SECOND;
        assertThat(take(whole).readings().get(0).waitMicros()).isEqualTo(SECOND);

        now += 6 * SECOND;
        assertThat(take(whole).readings().get(0).isExceeded()).isFalse();
        assertThat(store.runAt(now, List.of(new Operation.Inspect(whole, false)))
                        .get(0)
                        .used())
                .isZero();
    }

    @Test
    void aLedgerHasEachDaysUsageWithLateCostsOnTheirDayAndResetsOnTheBill() {
        long firstDay = now;
        take(billed(3));
        now += DAY;
        take(billed(4));
        store.runAt(
                now, List.of(new Operation.Inspect(billed(1), true), Operation.Adjust.using(billed(1), firstDay, 20)));
        now += 17 * DAY;
        take(billed(5));

        Statement statement = statement();
        assertThat(statement.days(statement.month() - 1, 0))
                .isEqualTo(Map.of(LocalDate.of(2027, 1, 15), 23L, LocalDate.of(2027, 1, 16), 4L));
        assertThat(statement.days(statement.month(), 0)).isEqualTo(Map.of(LocalDate.of(2027, 2, 2), 5L));
        assertThat(statement.totals().billedIn(statement.month() - 1)).isEqualTo(27);
    }

    @Test
    void usageThatComesAfterItsMonthIsClosedGoesToTheOpenOne() {
        long january = now;
        take(billed(3));
        now += 20 * DAY;
        store.runAt(
                now,
                List.of(
                        statement().closing(statement().month() - 1, 3),
                        Operation.Adjust.using(billed(1), january, 20)));

        assertThat(statement().totals())
                .extracting(Totals::usedBefore, Totals::used)
                .containsExactly(3L, 20L);
    }

    /**
     * Each total is "used/restored@since:as of", with the times in seconds, and "?" for a count that is not known. The store's own count began
     * at 0, and has used 5.
     */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        30/0@-50:-9 30/0@-50:-9                   | 35
        30/0@-50:-9 40/0@-50:-2                   | 45
        31/0@-50:-9 30/0@-50:-2                   | 35
        30/0@?:-9 40/0@-50:-2                     | 45
        40/0@?:-2 30/0@-50:-9                     | 45
        4/0@0:1                                   | 5
        9/0@0:1 7/0@0:2 9/0@?:1                   | 9
        9/0@?:900 9/0@?:900                       | 9
        30/0@-50:-9 35/30@0:1                     | 35
        4/0@-50:0                                 | 5
        100/0@-90:-60 30/0@-50:-9                 | 135
        100/0@?:-60 30/0@-50:-9                   | 135
        100/0@-90:-60 120/90@-50:-9               | 135
        100/0@-90:-60 130/100@-50:-9 130/0@?:-9   | 135
        """)
    void savedTotalsArePutBackOnceInEitherOrder(String totals, long billed) {
        for (boolean isReversed : List.of(false, true)) {
            store = emptyStore();
            now = DrivenStore.START;
            take(billed(5));
            now += 2 * SECOND;
            List<String> all = new ArrayList<>(List.of((totals + " " + totals).split(" ", -1)));
            if (isReversed) {
                Collections.reverse(all);
            }

            for (String total : all) {
                String[] parts = total.split("[/@:]", -1);
                long since = parts[2].equals("?") ? Ledger.Note.UNKNOWN : DrivenStore.START + micros(parts[2]);
                SavedTotal saved = new SavedTotal(
                        statement().month(),
                        Long.parseLong(parts[0]),
                        0,
                        Long.parseLong(parts[1]),
                        since,
                        DrivenStore.START + micros(parts[3]));
                Stream.ofNullable(statement().restoring(saved)).forEach(step -> store.runAt(now, List.of(step, step)));
            }

            assertThat(statement().totals().used())
                    .as("reversed: " + isReversed)
                    .isEqualTo(billed);
        }
    }

    @Test
    void afterAnOlderCopyANewCountKeepsLaterUsageApartFromTheSavedTotal() {
        take(billed(20));
        now += SECOND;
        store.runAt(now, List.of(statement().beginningAnew(now)));
        take(billed(30));

        store.runAt(
                now,
                List.of(statement()
                        .restoring(new SavedTotal(statement().month(), 45, 0, 0, DrivenStore.START, now - 1))));

        assertThat(statement().totals().used()).isEqualTo(75);
    }

    @Test
    void aRefundThatComesAfterAResetIsTakenOffTheBill() {
        take(billed(3));

        store.runAt(now, List.of(new Operation.Inspect(billed(1), true), new Operation.Adjust(billed(1), now, 1, 0)));

        assertThat(statement().totals().billedIn(statement().month())).isEqualTo(2);
    }

    @Test
    void aLateCountersLastMonthIsCarriedOver() {
        take(billed(3));
        now += 20 * DAY;

        store.runAt(now, List.of(statement().carryingOver()));

        assertThat(statement().days(statement().month() - 1, 0)).isEmpty();
        assertThat(statement().days(statement().month(), 0)).isEqualTo(Map.of(LocalDate.of(2027, 2, 4), 3L));
    }

    @Test
    void creditNeverRefillsAndItsDaysStillAddUpAfterYears() {
        Limit limit = limit("10/lifetime by=tenant");
        Charge credit = new Charge(limit, Counter.of(limit, "acme", List.of()), 4);
        take(credit);
        now += 900 * DAY;
        take(credit);
        now += 900 * DAY;

        assertThat(allFit(take(credit))).isFalse();
        Charge toppedUp = new Charge(limit("12/lifetime by=tenant"), credit.counter(), 4);
        assertThat(take(toppedUp).readings().get(0))
                .returns(false, Reading::isExceeded)
                .returns(0L, Reading::remaining);
        Statement statement = Statement.of(credit, inspect(credit, false));
        assertThat(Period.nameOf(statement.month())).isEqualTo("lifetime");
        assertThat(statement.days(statement.month(), 0).values()).containsExactly(4L, 4L, 4L);
    }

    private static Charge billed(long cost) {
        Limit limit = limit("100/month by=tenant");
        return new Charge(limit, Counter.of(limit, "acme", List.of()), cost);
    }

    private Statement statement() {
        return Statement.of(
                billed(1),
                store.runAt(now, List.of(new Operation.Inspect(billed(1), false)))
                        .get(0));
    }

    @Test
    void saysWhenAllOfTheQuotaIsBack() {
        now += 10 * SECOND;

        assertThat(take(charge(limit("6/m"), "a", 2), charge("6/m algorithm=fixed-window", "a")))
                .isEqualTo(new StoreResult(
                        now,
                        List.of(
                                new Reading(4, 20 * SECOND, 10 * SECOND, 0, 0),
                                new Reading(5, 50 * SECOND, 50 * SECOND, 0, 0))));
    }

    @Test
    void aRefusedRequestSpendsNothingFromItsOtherLimits() {
        Charge plan = charge("10/h name=plan", "a");
        Charge endpoint = charge("3/h name=endpoint", "a");

        List<StoreResult> results =
                Stream.generate(() -> take(plan, endpoint)).limit(5).toList();

        assertThat(results).map(Charges::allFit).containsExactly(true, true, true, false, false);
        assertThat(results.get(4).readings().get(0).remaining()).isEqualTo(7);
        assertThat(take(plan).readings().get(0).remaining()).isEqualTo(6);
    }

    @ParameterizedTest
    @EnumSource
    void aBatchIsDecidedInOrderWithinOneTick(Algorithm algorithm) {
        List<Charge> request = List.of(charge(Charges.of(algorithm, 10, "m"), "a", 1));

        List<StoreResult> results = store.takeAt(now, Collections.nCopies(100, request));

        assertThat(results.subList(0, 10)).allMatch(Charges::allFit);
        assertThat(results.subList(10, 100)).noneMatch(Charges::allFit);
    }

    @ParameterizedTest
    @EnumSource
    void changingTheNumbersKeepsTheUsage(Algorithm algorithm) {
        take(charge(Charges.of(algorithm, 10, "h"), "a", 8));
        now += 20 * SECOND;

        assertThat(allFit(take(charge(Charges.of(algorithm, 5, "h"), "a", 1)))).isFalse();
        assertThat(take(charge(Charges.of(algorithm, 100, "h"), "a", 1))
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
        assertThat(allFit(take(charge("1/h", "a")))).isFalse();
        now += 1;
        assertThat(allFit(take(charge("1/h", "a")))).isTrue();
    }

    @Test
    void aDowngradeDoesNotTurnAnHoursUsageIntoDays() {
        take(charge(limit("10000/h"), "a", 10_000));

        assertThat(take(charge("100/h", "a")).readings().get(0).waitMicros()).isBetween(3500 * SECOND, 3600 * SECOND);
    }

    @Test
    void aQueueGivesTurnsAtAConstantRateAndNoneToARefusedRequest() {
        Charge queue = charge("10/s algorithm=leaky-bucket", "a");
        Charge once = charge("1/h name=once", "a");

        assertThat(Stream.of(take(queue, once), take(queue, once), take(queue), take(queue)))
                .map(result -> result.readings().get(0).delayMicros())
                .containsExactly(0L, 0L, 100_000L, 200_000L);
    }

    @Test
    void aShadowLimitCountsWhatItWouldHaveAdmittedAndStopsNothing() {
        Charge shadow = charge("2/h name=shadow mode=shadow", "a");
        Charge real = charge("3/h", "a");

        assertThat(Stream.generate(() -> take(shadow, real))
                        .limit(3)
                        .toList()
                        .get(2)
                        .readings())
                .containsExactly(
                        new Reading(0, 3600 * SECOND, 1800 * SECOND, 1800 * SECOND, 0),
                        new Reading(0, 3600 * SECOND, 1200 * SECOND, 0, 0));
    }

    @Test
    void aRenewedSlotOutlivesItsLease() {
        Charge slot = charge("in-flight=1", "a");
        take(slot);
        for (int i = 0; i < 10; i++) {
            store.runAt(now + 20 * SECOND, List.of(new Operation.Adjust(slot, now, 1, 1)));
            now += 20 * SECOND;
        }

        now += 24 * SECOND;
        assertThat(allFit(take(slot))).isFalse();
        now += SECOND;
        assertThat(allFit(take(slot))).isTrue();
    }

    @Test
    void everySubjectHasItsOwnCounter() {
        for (String subject : List.of("}x", "{x}", "a:b", "", "\0", "x".repeat(8192), "x".repeat(8193))) {
            assertThat(allFit(take(charge("1/h", subject)))).isTrue();
            assertThat(allFit(take(charge("1/h", subject)))).isFalse();
        }
    }

    @Test
    void aRequestMayHaveThousandsOfCharges() {
        Limit limit = limit("1/h");
        Charge[] charges = IntStream.range(0, 9000)
                .mapToObj(i -> charge(limit, "s" + i, 1))
                .toArray(Charge[]::new);

        assertThat(allFit(take(charges))).isTrue();
        assertThat(take(charges).readings()).hasSize(9000).allMatch(Reading::isExceeded);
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
                    .containsExactly(new Reading(0, atItsEnd ? 1 : length, atItsEnd ? 1 : length, 0, 0));
        }
    }

    @ParameterizedTest
    @EnumSource
    void inspectingSpendsNothingAndClearingEndsABlock(Algorithm algorithm) {
        Charge charge = charge(Charges.fields(algorithm, 2, "h") + " block-for=2d", "a");
        take(charge);
        assertThat(Stream.generate(() -> inspect(charge, false)).limit(3))
                .allMatch(found -> found.used() == 1 && allFit(found));

        take(charge);
        take(charge);
        assertThat(inspect(charge, false).readings().get(0).waitMicros()).isEqualTo(TimeUnit.DAYS.toMicros(2));

        assertThat(inspect(charge, true).used()).isEqualTo(2);
        assertThat(take(charge).readings().get(0).remaining()).isOne();
    }

    @Test
    void lastMonthStaysReadableThroughoutThisOne() {
        Charge charge = charge(limit("100/month"), "a", 7);
        Charge idle = charge(limit("100/month"), "idle", 5);
        take(charge, idle);
        long chargedAt = now;

        now += TimeUnit.DAYS.toMicros(20);
        take(charge);
        store.runAt(now, List.of(new Operation.Adjust(charge, chargedAt, 1, 0)));
        assertThat(inspect(charge, true)).returns(7L, StoreResult::used).returns(6L, StoreResult::lastMonth);

        now = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.parse("2027-03-01T00:00:00Z")) - 1;
        assertThat(inspect(charge, false)).returns(0L, StoreResult::used).returns(6L, StoreResult::lastMonth);
        assertThat(inspect(idle, false).lastMonth()).isEqualTo(5);

        now++;
        assertThat(inspect(idle, false).lastMonth()).isZero();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        d     | Europe/Berlin       | 1  | 2027-03-27T23:00:00Z | 2027-03-28T22:00:00Z
        d     | Europe/Berlin       | 1  | 2027-10-30T22:00:00Z | 2027-10-31T23:00:00Z
        d     | America/Santiago    | 1  | 2027-09-04T12:00:00Z | 2027-09-05T04:00:00Z
        d     | Asia/Kathmandu      | 17 | 2027-01-15T12:00:00Z | 2027-01-15T18:15:00Z
        w     | Pacific/Auckland    | 1  | 2027-01-15T12:00:00Z | 2027-01-17T11:00:00Z
        month | America/Los_Angeles | 1  | 2027-04-01T06:59:59Z | 2027-04-01T07:00:00Z
        month | UTC                 | 17 | 2027-01-15T12:00:00Z | 2027-01-17T00:00:00Z
        month | UTC                 | 31 | 2027-01-31T00:00:00Z | 2027-02-28T00:00:00Z
        month | Asia/Tokyo          | 30 | 2028-02-10T00:00:00Z | 2028-02-28T15:00:00Z
        h     | Asia/Kolkata        | 1  | 2027-01-15T12:10:00Z | 2027-01-15T13:00:00Z
        """)
    void aWindowEndsAtMidnightInItsZone(String period, String zone, int billingDay, Instant time, Instant end) {
        now = ChronoUnit.MICROS.between(Instant.EPOCH, time);

        assertThat(take(aligned("1/" + period, zone, billingDay))
                        .readings()
                        .get(0)
                        .resetMicros())
                .isEqualTo(ChronoUnit.MICROS.between(time, end));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        UTC            | 1  | UTC                 | 17 | 2027-02-01T00:00:00Z | 2027-03-17T00:00:00Z
        UTC            | 10 | UTC                 | 1  | 2027-02-10T00:00:00Z | 2027-03-01T00:00:00Z
        UTC            | 1  | America/Los_Angeles | 1  | 2027-02-01T00:00:00Z | 2027-03-01T08:00:00Z
        Asia/Tokyo     | 1  | UTC                 | 1  | 2027-01-31T15:00:00Z | 2027-03-01T00:00:00Z
        """)
    void aNewAlignmentLetsTheMonthRunToItsEndAndLosesNothing(
            String zone, int day, String newZone, int newDay, Instant end, Instant nextEnd) {
        Charge after = aligned("10/month", newZone, newDay);
        take(aligned("10/month", zone, day));
        take(after);
        store.runAt(now, List.of(new Operation.Adjust(after, now, 1, 3)));

        now = ChronoUnit.MICROS.between(Instant.EPOCH, end) - 1;
        assertThat(inspect(after, false))
                .returns(4L, StoreResult::used)
                .returns(YearMonth.of(2027, 1), result -> Period.monthOf(result.month()));
        now++;
        assertThat(take(after).readings().get(0).resetMicros()).isEqualTo(ChronoUnit.MICROS.between(end, nextEnd));
        assertThat(inspect(after, true)).returns(1L, StoreResult::used).returns(4L, StoreResult::lastMonth);
        assertThat(Period.monthOf(inspect(after, false).month())).isEqualTo(YearMonth.of(2027, 2));
    }

    @Test
    void aCounterThatIsNewAfterAChangeOfTheBillingDayStartsInItsOwnersMonth() {
        take(aligned("10/month", "UTC", 1));
        Charge other = aligned("10/month name=other", "UTC", 25);

        take(other);

        assertThat(Period.monthOf(inspect(other, false).month())).isEqualTo(YearMonth.of(2027, 1));
    }

    @Test
    void aCounterThatWasIdleJoinsItsOwnersMonthToo() {
        take(aligned("10/month name=idle", "UTC", 1));
        now += TimeUnit.DAYS.toMicros(20);
        take(aligned("10/month", "UTC", 1));
        Charge idle = aligned("10/month name=idle", "UTC", 17);

        assertThat(take(idle).readings().get(0).resetMicros())
                .isEqualTo(
                        take(aligned("10/month", "UTC", 17)).readings().get(0).resetMicros());
        assertThat(inspect(idle, false).lastMonth()).isOne();
    }

    @Test
    void movingFromZoneToZoneGivesNoMoreDays() {
        long admitted = 0;
        for (int hour = 0; hour < 72; hour++, now += TimeUnit.HOURS.toMicros(1)) {
            String whereMidnightIsNext = ZoneOffset.ofHours(11 - hour % 24).getId();
            admitted += allFit(take(aligned("1/d", whereMidnightIsNext, 1))) ? 1 : 0;
        }

        assertThat(admitted).isBetween(3L, 4L);
    }

    private static Charge aligned(String rate, String zone, int billingDay) {
        Limit limit = limit(rate + " algorithm=fixed-window");
        return charge(limit.withQuota(limit.quota().alignedTo(new Alignment(ZoneId.of(zone), billingDay))), "a", 1);
    }

    private StoreResult inspect(Charge charge, boolean clear) {
        return store.runAt(now, List.of(new Operation.Inspect(charge, clear))).get(0);
    }

    private static Operation operation(Limit limit, String cost) {
        String[] parts = cost.split("@", -1);
        long amount = Long.parseLong(parts[0]);
        if (Character.isDigit(cost.charAt(0))) {
            return new Operation.Take(List.of(charge(limit, "a", amount)));
        }
        long chargedAt = DrivenStore.START + (amount < 0 ? micros(parts[1]) : 0);
        return new Operation.Adjust(charge(limit, "a", 1), chargedAt, Math.max(0, -amount), Math.max(0, amount));
    }

    private StoreResult take(Charge... charges) {
        return store.takeAt(now, List.of(List.of(charges))).get(0);
    }

    private static long micros(String seconds) {
        return new BigDecimal(seconds).movePointRight(6).longValueExact();
    }
}
