package dev.sluice.internal.store.redis;

import static dev.sluice.testing.Charges.allFit;
import static dev.sluice.testing.Charges.charge;
import static dev.sluice.testing.Charges.limit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.CounterCodec;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.ledger.SavedTotal;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.testing.Charges;
import dev.sluice.testing.DrivenStore;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.Assume;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.BeforeContainer;

/** Drives random timelines through each algorithm in Java and in Lua. */
class TwinsTest {

    private static final List<String> PERIODS = List.of("7ms", "s", "15m", "d", "366d", "month");

    private static final List<Limit> CALENDAR_LIMITS = Stream.of(
                    "3/d", "3/w", "3/10d", "3/month", "3/month mode=soft name=soft")
            .map(rate -> limit(rate + " algorithm=fixed-window"))
            .toList();

    private static DrivenRedis redis;

    @BeforeContainer
    static void startRedis() {
        redis = new DrivenRedis();
    }

    @AfterContainer
    static void stopRedis() {
        redis.close();
    }

    @Property(seed = "1", tries = 400, shrinking = ShrinkingMode.OFF)
    void javaAndLuaGiveIdenticalAnswers(@ForAll Algorithm algorithm, @ForAll long seed) {
        Random random = new Random(seed);
        Map<Counter, CounterState> states = new HashMap<>();
        DrivenStore java = DrivenStore.inMemory(states);
        DrivenStore lua = redis.emptied();
        String period = pick(random, PERIODS);
        boolean isStrict = algorithm == Algorithm.SLIDING_WINDOW && random.nextBoolean();
        List<Limit> versions = Stream.generate(() -> randomLimit(random, algorithm, period))
                .limit(2)
                .map(limit -> {
                    Quota quota = limit.quota();
                    return limit.withQuota(new Quota(
                            algorithm,
                            quota.rate(),
                            quota.capacity(),
                            quota.slotMicros(),
                            quota.blockMicros(),
                            quota.mode(),
                            isStrict));
                })
                .toList();
        Charge other = charge("40/h name=other", "a");
        List<Long> times = new ArrayList<>();
        long now = DrivenStore.START;
        long boundary = 0;
        long stride = versions.get(0).quota().period().micros() / (1 + random.nextInt(8));

        for (int step = 0; step < 25; step++) {
            now += switch (random.nextInt(5)) {
                case 0 -> stride;
                case 1 -> Math.min(boundary, 4 * stride);
                default -> anySize(random, stride) - 1;
            };
            times.add(now);
            List<Operation> batch = new ArrayList<>();
            for (int i = random.nextInt(4); i >= 0; i--) {
                Limit limit = versions.get(random.nextInt(5) == 0 ? 1 : 0);
                long size = Math.min(limit.quota().capacity(), Rate.MAX_COUNT);
                Charge charge = charge(limit, pick(random, List.of("a", "a", "b")), anySize(random, size));
                batch.add(
                        switch (random.nextInt(15)) {
                            case 14 -> new Operation.Take(List.of(other, charge.check()));
                            case 13 ->
                                new Operation.Take(List.of(
                                        new Charge(limit, charge.counter(), charge.cost(), charge.cost(), true)));
                            case 12 ->
                                new Operation.Adjust(
                                        charge.upFront(), pick(random, times), charge.cost(), random.nextInt(3));
                            case 10 ->
                                new Operation.Take(List.of(new Charge(
                                        limit,
                                        charge.counter(),
                                        charge.cost() + anySize(random, size),
                                        charge.cost())));
                            case 11 -> new Operation.Adjust(charge, now + random.nextInt(1000), 2 * charge.cost(), 0);
                            case 8, 9 -> new Operation.Inspect(charge, random.nextInt(4) == 0);
                            case 0, 1 -> new Operation.Adjust(charge, pick(random, times), charge.cost(), 0);
                            case 2 ->
                                new Operation.Adjust(
                                        charge, pick(random, times), random.nextInt(3) - 1, anySize(random, size));
                            case 3, 4 -> new Operation.Take(List.of(other, charge));
                            default -> new Operation.Take(List.of(charge));
                        });
            }
            List<StoreResult> results = java.runAt(now, batch);
            assertThat(lua.runAt(now, batch)).as("step %d", step).isEqualTo(results);
            assertSameIsStored(batch, states, now);
            Reading reading = pick(random, pick(random, results).readings());
            boundary = reading.isExceeded() ? reading.waitMicros() : reading.resetMicros();
        }
    }

    /** Each zone is tried around one of its changes of offset, if it has any, with a second zone that a counter moves to and from. */
    @Property(seed = "4", tries = 1, shrinking = ShrinkingMode.OFF)
    void javaAndLuaAgreeOnWindowsInEveryZone(@ForAll long seed) {
        Random random = new Random(seed);
        List<ZoneId> zones =
                ZoneId.getAvailableZoneIds().stream().sorted().map(ZoneId::of).toList();
        for (ZoneId zone : zones) {
            Map<Counter, CounterState> states = new HashMap<>();
            DrivenStore java = DrivenStore.inMemory(states);
            DrivenStore lua = redis.emptied();
            Instant start = Instant.EPOCH
                    .plus(DrivenStore.START, ChronoUnit.MICROS)
                    .plus(random.nextInt(1500), ChronoUnit.DAYS);
            ZoneOffsetTransition change = zone.getRules().nextTransition(start);
            long now = ChronoUnit.MICROS.between(Instant.EPOCH, change == null ? start : change.getInstant())
                    - anySize(random, TimeUnit.DAYS.toMicros(2));
            long before = now;
            List<Alignment> alignments = List.of(
                    new Alignment(zone, 1 + random.nextInt(31)),
                    new Alignment(zone, 1),
                    new Alignment(pick(random, zones), 1 + random.nextInt(31)));
            for (int step = 0; step < 5; step++) {
                List<Operation> batch = new ArrayList<>();
                for (Limit limit : CALENDAR_LIMITS) {
                    Charge charge = charge(
                            limit.withQuota(limit.quota().alignedTo(alignments.get(step < 2 ? 0 : random.nextInt(3)))),
                            "a",
                            2);
                    batch.addAll(List.of(
                            new Operation.Take(List.of(charge)),
                            new Operation.Adjust(charge, before, 1, 0),
                            new Operation.Inspect(charge, random.nextInt(9) == 0)));
                }
                List<StoreResult> results = java.runAt(now, batch);
                assertThat(lua.runAt(now, batch)).as("%s, step %d", zone, step).isEqualTo(results);
                assertSameIsStored(batch, states, now);
                before = now;
                now += results.get(step < 2 ? 0 : 3 * random.nextInt(CALENDAR_LIMITS.size()))
                                .readings()
                                .get(0)
                                .resetMicros()
                        - random.nextInt(2);
            }
        }
    }

    /** Days and months pass under late usage, refunds, resets, closing and restoring. The ledger is in each inspection's result. */
    @Property(seed = "5", tries = 60, shrinking = ShrinkingMode.OFF)
    void javaAndLuaKeepTheSameLedger(@ForAll long seed) {
        Random random = new Random(seed);
        DrivenStore java = DrivenStore.inMemory();
        DrivenStore lua = redis.emptied();
        Limit monthly = limit(pick(random, List.of("900/month", "900/month", "9000/lifetime")) + " by=tenant"
                + (random.nextBoolean() ? "" : " cost=duration-ms"));
        Limit limit = monthly.withQuota(monthly.quota()
                .alignedTo(new Alignment(
                        ZoneId.of(pick(random, List.of("Z", "America/Havana", "Asia/Kathmandu"))),
                        1 + random.nextInt(31))));
        long now = DrivenStore.START;
        for (int step = 0; step < 40; step++) {
            now += anySize(random, TimeUnit.DAYS.toMicros(20));
            Charge charge = new Charge(limit, Counter.of(limit, "acme", List.of()), 1 + random.nextInt(99));
            Operation inspection = new Operation.Inspect(charge, false);
            Statement found =
                    Statement.of(charge, java.runAt(now, List.of(inspection)).get(0));
            long earlier = now - anySize(random, TimeUnit.DAYS.toMicros(40));
            int month = found.month() - (limit.quota().isMonthly() ? random.nextInt(2) : 0);
            List<Operation> batch = Stream.of(
                            new Operation.Take(List.of(charge)),
                            Operation.Adjust.using(charge, earlier, charge.cost()),
                            new Operation.Adjust(charge, earlier, random.nextInt(9), random.nextInt(9)),
                            new Operation.Inspect(charge, true),
                            found.closing(found.month() - 1, found.totals().billedIn(found.month() - 1)),
                            found.restoring(
                                    new SavedTotal(month, random.nextInt(500), 0, 0, Ledger.Note.UNKNOWN, earlier)))
                    .filter(operation -> operation != null && random.nextInt(3) == 0)
                    .collect(Collectors.toCollection(ArrayList::new));
            Collections.shuffle(batch, random);
            batch.addAll(List.of(new Operation.Adjust(charge, now, 0, 1), inspection));

            List<StoreResult> results = java.runAt(now, batch);

            assertThat(lua.runAt(now, batch)).as("step %d", step).isEqualTo(results);
            Statement after = Statement.of(charge, results.get(results.size() - 1));
            assertThat(after.days(after.month(), 0).values().stream()
                            .mapToLong(used -> used)
                            .sum())
                    .isEqualTo(after.totals().billedIn(after.month()));
        }
    }

    @Property(seed = "3", tries = 24, shrinking = ShrinkingMode.OFF)
    void aListThatIsInPagesGivesTheSameAnswers(@ForAll boolean isLog, @ForAll long seed) {
        Random random = new Random(seed);
        DrivenStore java = DrivenStore.inMemory();
        DrivenStore lua = redis.emptied();
        List<Limit> versions = Stream.of(150, 150, 150, 12)
                .map(count -> limit(count + "/h algorithm="
                        + (isLog ? "sliding-log" : "sliding-window slots=" + (count == 12 ? 70 : 300))))
                .toList();
        List<Long> times = new ArrayList<>(List.of(DrivenStore.START));
        for (int step = 0; step < 150; step++) {
            long now = times.get(step) + TimeUnit.SECONDS.toMicros(random.nextInt(40) == 0 ? 1500 : random.nextInt(60));
            times.add(now);
            List<Operation> batch = Stream.generate(() -> charge(pick(random, versions), "a", 1 + random.nextInt(3)))
                    .limit(1 + random.nextInt(2))
                    .<Operation>map(charge -> switch (random.nextInt(8)) {
                        case 0, 1 -> new Operation.Adjust(charge, pick(random, times), charge.cost(), 0);
                        case 2 ->
                            new Operation.Adjust(charge, pick(random, times) - random.nextInt(2), -charge.cost(), 0);
                        default -> new Operation.Take(List.of(charge));
                    })
                    .toList();
            assertThat(lua.runAt(now, batch)).as("step %d", step).isEqualTo(java.runAt(now, batch));
        }
        assertThat(redis.pagesWritten()).isPositive();
    }

    @Property(seed = "2", tries = 200, shrinking = ShrinkingMode.OFF)
    void theStatedWaitIsJustLongEnough(@ForAll Algorithm algorithm, @ForAll boolean inLua, @ForAll long seed) {
        Assume.that(algorithm != Algorithm.IN_FLIGHT);
        Random random = new Random(seed);
        DrivenStore store = inLua ? redis.emptied() : DrivenStore.inMemory();
        String period = pick(random, PERIODS);
        List<Limit> versions = Stream.generate(() -> randomLimit(random, algorithm, period))
                .filter(limit -> !limit.quota().shadow() && !limit.holdsReserves())
                .limit(2)
                .toList();
        long now = DrivenStore.START;

        for (int step = 0; step < 15; step++) {
            Limit limit = versions.get(step / 10);
            long size = Math.min(limit.quota().capacity(), Rate.MAX_COUNT);
            Charge charge = charge(limit, "a", random.nextInt(3) == 0 ? size : anySize(random, size));
            if (random.nextInt(6) == 0) {
                store.runAt(now, List.of(new Operation.Adjust(charge, now, 0, anySize(random, size))));
            }
            List<List<Charge>> request = List.of(List.of(charge));
            long wait = store.takeAt(now, request).get(0).readings().get(0).waitMicros();
            if (wait > 0 && wait < TimeUnit.DAYS.toMicros(1000)) {
                assertThat(allFit(store.takeAt(now + wait - 1, request).get(0)))
                        .as("step %d, early", step)
                        .isFalse();
                Reading onTime = store.runAt(now + wait, List.of(new Operation.Adjust(charge, now, 0, 0)))
                        .get(0)
                        .readings()
                        .get(0);
                assertThat(onTime.remaining()).as("step %d, remaining", step).isGreaterThanOrEqualTo(charge.cost());
                assertThat(allFit(store.takeAt(now + wait, request).get(0)))
                        .as("step %d, on time", step)
                        .isTrue();
                now += wait;
            }
            now += anySize(random, limit.quota().period().micros() / 3) - 1;
        }
    }

    /** Compares what the two have stored of a batch's counters. Redis may have let a counter expire that Java has as unused. */
    private static void assertSameIsStored(List<Operation> batch, Map<Counter, CounterState> states, long now) {
        Map<Counter, Quota> quotas = new HashMap<>();
        batch.forEach(operation -> operation.charges().forEach(charge -> quotas.put(charge.counter(), charge.quota())));
        quotas.forEach((counter, quota) -> {
            byte[] value = redis.stored(counter);
            CounterState java = states.get(counter);
            CounterState lua = value == null ? null : StoredCounters.read(value, quota, now);
            if (value == null) {
                assertThat(java == null ? 0 : java.at(now, quota).used()).isZero();
            } else if (lua != null) {
                assertThat(CounterCodec.of(lua)).as("%s", quota).isEqualTo(CounterCodec.of(java));
            }
            byte[] month = quota.isMonthly() && java != null ? redis.stored(counter.ownersMonth()) : new byte[0];
            if (month == null || month.length > 0) {
                assertThat(month == null ? -1 : StoredCounters.monthIn(month))
                        .isEqualTo(states.get(counter.ownersMonth()).month());
            }
        });
    }

    @Example
    void aResetThatOpensAMonthStoresTheOwnersMonth() {
        Map<Counter, CounterState> states = new HashMap<>();
        List<Operation> reset = List.of(new Operation.Inspect(charge("3/month", "a"), true));

        assertThat(redis.emptied().runAt(DrivenStore.START, reset))
                .isEqualTo(DrivenStore.inMemory(states).runAt(DrivenStore.START, reset));

        assertSameIsStored(reset, states, DrivenStore.START);
    }

    private static Limit randomLimit(Random random, Algorithm algorithm, String period) {
        boolean isList = algorithm == Algorithm.SLIDING_LOG || algorithm == Algorithm.IN_FLIGHT;
        long most = random.nextBoolean() ? 20 : isList ? 10_000 : Rate.MAX_COUNT;
        String ownField = switch (algorithm) {
            case TOKEN_BUCKET -> " burst=" + anySize(random, most);
            case LEAKY_BUCKET -> " queue=" + anySize(random, most);
            case SLIDING_WINDOW -> " slots=" + anySize(random, 60);
            default -> "";
        };
        return limit(Charges.fields(algorithm, anySize(random, most), period)
                + (random.nextBoolean() ? ownField : "")
                + (random.nextInt(4) == 0 ? " block-for=" + pick(random, List.of("3ms", "2s", "1h", "40d")) : "")
                + (random.nextInt(8) == 0 ? " mode=shadow" : "")
                + (algorithm != Algorithm.IN_FLIGHT && algorithm != Algorithm.LEAKY_BUCKET && random.nextInt(3) == 0
                        ? " by=tenant cost=duration-ms"
                        : ""));
    }

    /** From 1 to {@code most}, with every order of magnitude about as likely, and the largest more so. */
    private static long anySize(Random random, long most) {
        return 1
                + (random.nextBoolean()
                        ? random.nextLong(most)
                        : (long) Math.pow((double) most, random.nextDouble()) - 1);
    }

    private static <T> T pick(Random random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
