package dev.sluice.internal.shedding;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.queue.FairnessKey;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ConcurrencyLimiterTest {

    private static final long SECOND = Simulation.SECOND;
    private static final long WAIT = Simulation.MAX_WAIT;

    private final List<String> changes = new ArrayList<>();
    private final ConcurrencyLimiter limiter = new ConcurrencyLimiter("upstream", 0, time -> time, changes::add);
    private final List<String> turns = new ArrayList<>();
    private long now = SECOND;

    @Test
    void aFreePlaceGoesToTheHighestPriorityAndThenToWhoHasHadLeast() {
        bound(1, 1);
        Slot busy = queue(1, "busy");
        Slot again = queue(1, "busy");
        Slot lower = queue(2, "lower");
        Slot idle = queue(1, "idle");
        Slot higher = queue(0, "higher");

        Stream.of(busy, higher, idle, again, lower)
                .forEach(slot -> limiter.leave(slot, SlotResult.ANSWERED, now += 1000));

        assertThat(turns).containsExactly("busy goes", "higher goes", "idle goes", "busy goes", "lower goes");
    }

    @Test
    void aRequestThatLeavesTheQueueGetsNoTurnAndLeavingTwiceFreesOnePlace() {
        bound(1, 1);
        Slot first = limiter.tryEnter(now);
        limiter.leave(queue(0, "gone"), SlotResult.ABANDONED, now);
        queue(1, "next");
        queue(2, "last");

        limiter.leave(first, SlotResult.ANSWERED, now);
        limiter.leave(first, SlotResult.ABANDONED, now);

        assertThat(turns).containsExactly("next goes");
        assertThat(limiter.status(now)).isEqualTo(new UpstreamStatus("upstream", false, false, 1, 1, 1));
    }

    @Test
    void aFullQueueShedsWhoHasTheLeastClaim() {
        bound(1, 1);
        limiter.tryEnter(now);
        IntStream.range(0, ConcurrencyLimiter.MAX_WAITING).forEach(i -> queue(1, "flooder"));

        queue(0, "higher");

        assertThat(turns).containsExactly("flooder is shed");
        assertThat(limiter.status(now).waiting()).isEqualTo(ConcurrencyLimiter.MAX_WAITING);
    }

    @Test
    void beforeAnyAnswerARequestIsDelayedAndNeverShed() {
        List<Slot> slots = IntStream.range(0, 100).mapToObj(i -> queue(0, "a")).toList();
        assertThat(turns).hasSizeLessThan(50);

        slots.forEach(slot -> limiter.expire(slot, now + WAIT));

        assertThat(turns).hasSize(100).containsOnly("a goes");
    }

    @Test
    void theLimitStaysAtItsMinimumWhenEverythingFails() {
        bound(7, 100);

        overload();

        assertThat(limiter.status(now)).isEqualTo(new UpstreamStatus("upstream", true, false, 7, 0, 0));
    }

    @Test
    void requestsThatHangCannotKeepOthersOut() {
        overload();
        IntStream.range(0, 3).forEach(i -> queue(0, "slow upload"));
        now += 2 * SECOND;
        turns.clear();

        for (int i = 0; i < 10; i++) {
            Slot slot = queue(1, "other");
            limiter.leave(slot, SlotResult.ANSWERED, now += 10_000);
            now += i < 3 ? 2 * SECOND : 0;
        }

        assertThat(turns.subList(turns.size() - 5, turns.size())).containsOnly("other goes");
    }

    @Test
    void inShadowEveryRequestGoesOnAndThoseOverTheLimitAreNoted() {
        bound(1, 2);

        IntStream.range(0, 5).forEach(i -> limiter.enterInShadow(now, () -> turns.add("over")));

        assertThat(turns).hasSize(3);
        assertThat(limiter.status(now).inFlight()).isEqualTo(5);
    }

    @Test
    void othersDoNotWaitBehindOnePartysBurst() {
        IntStream.range(0, 100).forEach(i -> queue(0, "burst"));

        queue(1, "bystander");

        assertThat(turns).hasSizeLessThan(50).endsWith("bystander goes");
    }

    @Test
    void itSaysWhenAnOverloadBeginsAndEnds() {
        overload();
        limiter.status(now + 60 * SECOND);

        assertThat(changes)
                .containsExactly(
                        "The upstream upstream is overloaded: many requests fail or time out",
                        "The upstream upstream is no longer overloaded");
    }

    /** Has every request time out, for some seconds. */
    private void overload() {
        for (int i = 0; i < 40; i++) {
            limiter.leave(queue(0, "late"), SlotResult.FAILED, now += 150_000);
        }
        assertThat(limiter.status(now).overloaded()).isTrue();
    }

    private void bound(int min, int max) {
        limiter.configure(new SheddingSettings(min, max, SheddingSettings.DEFAULTS.longestWait(), false));
    }

    private Slot queue(int rank, String name) {
        return limiter.queue(
                new FairnessKey(rank, name), now, goesOn -> turns.add(name + (goesOn ? " goes" : " is shed")));
    }
}
