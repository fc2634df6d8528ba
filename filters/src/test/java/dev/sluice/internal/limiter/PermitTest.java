package dev.sluice.internal.limiter;

import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.store.DrivenStore;
import dev.sluice.internal.store.MemoryStore;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.test.scheduler.VirtualTimeScheduler;

class PermitTest {

    private final VirtualTimeScheduler time = VirtualTimeScheduler.getOrSet();
    private final MemoryStore store = new MemoryStore(10, () -> DrivenStore.START + time.now(TimeUnit.MICROSECONDS));

    @AfterEach
    void restoreTime() {
        VirtualTimeScheduler.reset();
    }

    @Test
    void aLongRequestKeepsItsSlotAndFreesItOnce() {
        List<Charge> slot = List.of(charge("in-flight=2", "a"));
        Permit first = new Permit(Acquisition.in(store, slot));
        Permit second = new Permit(Acquisition.in(store, slot));

        time.advanceTimeBy(Duration.ofHours(1));
        assertThat(Acquisition.in(store, slot)).isInstanceOf(Acquisition.Refused.class);

        first.ended(true);
        first.ended(false);
        time.advanceTimeBy(Duration.ofHours(1));
        assertThat(Acquisition.in(store, slot).statuses().get(0).reading().remaining())
                .isZero();
        second.ended(true);
        assertThat(Acquisition.in(store, slot)).isInstanceOf(Acquisition.Admitted.class);
    }

    @Test
    void anErrorCausedByHangingUpIsNotRefunded() {
        List<Charge> once = List.of(charge("1/d refund-on=5xx", "a"));

        new Permit(Acquisition.in(store, once)).answered(500, name -> List.of(), false);

        assertThat(Acquisition.in(store, once)).isInstanceOf(Acquisition.Refused.class);
    }

    @Test
    void aShadowLimitRefundsOnlyWhatItTook() {
        List<Charge> shadow = List.of(charge("1/d refund-on=2xx mode=shadow", "a"));
        Acquisition.in(store, shadow);

        new Permit(Acquisition.in(store, shadow)).answered(200, name -> List.of(), true);

        assertThat(Acquisition.in(store, shadow).statuses().get(0).reading().isExceeded())
                .isTrue();
    }
}
