package dev.sluice.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.log.CountedLog;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.scheduler.Schedulers;

class BufferBudgetTest {

    private static final int MB = 1 << 20;

    private final BufferBudget budget = new BufferBudget(64 * MB, new CountedLog(Schedulers.parallel()));

    @Test
    void eachOwnerGetsHalfOfWhatTheOthersHaveLeft() {
        assertThat(Stream.of("a", "b", "c", "a").map(owner -> fill(owner).size()))
                .containsExactly(32, 16, 8, 0);
    }

    @Test
    void whatIsSmallIsNeverRefused() {
        IntStream.range(0, 100).forEach(owner -> fill("" + owner));

        assertThat(budget.reservation(() -> "0").resize(BufferBudget.ALLOWANCE)).isTrue();
    }

    @Test
    void aClosedReservationGivesAllBackAndTakesNoMore() {
        List<BufferBudget.Reservation> taken = fill("a");
        taken.forEach(BufferBudget.Reservation::close);

        assertThat(taken.get(0).resize(MB)).isFalse();
        assertThat(budget.used()).isZero();
        assertThat(fill("a")).hasSize(32);
    }

    private List<BufferBudget.Reservation> fill(String owner) {
        return Stream.generate(() -> budget.reservation(() -> owner))
                .takeWhile(one -> one.resize(MB + BufferBudget.ALLOWANCE))
                .toList();
    }
}
