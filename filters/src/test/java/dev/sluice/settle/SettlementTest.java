package dev.sluice.settle;

import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.decide.Decision;
import dev.sluice.match.Charge;
import dev.sluice.store.DrivenStore;
import dev.sluice.store.MemoryStore;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.test.scheduler.VirtualTimeScheduler;

class SettlementTest {

    private final VirtualTimeScheduler time = VirtualTimeScheduler.getOrSet();
    private final MemoryStore store = new MemoryStore(10, () -> DrivenStore.START + time.now(TimeUnit.MICROSECONDS));

    @AfterEach
    void restoreTime() {
        VirtualTimeScheduler.reset();
    }

    @Test
    void aLongRequestKeepsItsSlotAndFreesItOnce() {
        List<Charge> slot = List.of(charge("in-flight=2", "a"));
        Settlement first = new Settlement(Decision.in(store, slot));
        Settlement second = new Settlement(Decision.in(store, slot));

        time.advanceTimeBy(Duration.ofHours(1));
        assertThat(Decision.in(store, slot)).isInstanceOf(Decision.Refused.class);

        first.ended(true);
        first.ended(false);
        time.advanceTimeBy(Duration.ofHours(1));
        assertThat(Decision.in(store, slot).standings().get(0).reading().remaining())
                .isZero();
        second.ended(true);
        assertThat(Decision.in(store, slot)).isInstanceOf(Decision.Admitted.class);
    }

    @Test
    void anErrorCausedByHangingUpIsNotRefunded() {
        List<Charge> once = List.of(charge("1/d refund-on=5xx", "a"));

        new Settlement(Decision.in(store, once)).answered(500, name -> List.of(), false);

        assertThat(Decision.in(store, once)).isInstanceOf(Decision.Refused.class);
    }

    @Test
    void aShadowLimitRefundsOnlyWhatItTook() {
        List<Charge> shadow = List.of(charge("1/d refund-on=2xx mode=shadow", "a"));
        Decision.in(store, shadow);

        new Settlement(Decision.in(store, shadow)).answered(200, name -> List.of(), true);

        assertThat(Decision.in(store, shadow).standings().get(0).reading().isExceeded())
                .isTrue();
    }
}
