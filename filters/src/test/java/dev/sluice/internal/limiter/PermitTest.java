package dev.sluice.internal.limiter;

import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.RequestOutcome;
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
        Permit first = Permit.of(acquire(slot));
        Permit second = Permit.of(acquire(slot));

        time.advanceTimeBy(Duration.ofHours(1));
        assertThat(acquire(slot)).isInstanceOf(Acquisition.Denied.class);

        first.complete(true);
        first.complete(false);
        time.advanceTimeBy(Duration.ofHours(1));
        assertThat(acquire(slot).statuses().get(0).reading().remaining()).isZero();
        second.complete(true);
        assertThat(acquire(slot)).isInstanceOf(Acquisition.Granted.class);
    }

    @Test
    void anErrorCausedByHangingUpIsNotRefunded() {
        List<Charge> once = List.of(charge("1/d refund-on=5xx", "a"));

        Permit.of(acquire(once)).answered(new RequestOutcome.Response(500, name -> List.of(), false));

        assertThat(acquire(once)).isInstanceOf(Acquisition.Denied.class);
    }

    @Test
    void aShadowLimitRefundsOnlyWhatItTook() {
        List<Charge> shadow = List.of(charge("1/d refund-on=2xx mode=shadow", "a"));
        acquire(shadow);

        Permit.of(acquire(shadow)).answered(new RequestOutcome.Response(200, name -> List.of(), true));

        assertThat(acquire(shadow).statuses().get(0).reading().isExceeded()).isTrue();
    }

    private Acquisition acquire(List<Charge> charges) {
        return new LocalRateLimiter(store).acquire(charges, Runnable::run).block();
    }
}
