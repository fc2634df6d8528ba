package dev.sluice.internal.limiter;

import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.testing.DrivenStore;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.test.scheduler.VirtualTimeScheduler;

class PermitTest {

    private static final RequestOutcome ENDED =
            new RequestOutcome(null, new RequestOutcome.End(true, 0, 0, true, 0), null);

    private final VirtualTimeScheduler time = VirtualTimeScheduler.getOrSet();
    private final MemoryStore store = new MemoryStore(10, () -> DrivenStore.START + time.now(TimeUnit.MICROSECONDS));

    @AfterEach
    void restoreTime() {
        VirtualTimeScheduler.reset();
    }

    @Test
    void aLongRequestKeepsItsSlotAndFreesItOnce() {
        List<Charge> slot = List.of(charge("in-flight=2", "a"));
        Permit first = permitOf(acquire(slot));
        Permit second = permitOf(acquire(slot));

        time.advanceTimeBy(Duration.ofHours(1));
        assertThat(acquire(slot)).isInstanceOf(Acquisition.Denied.class);

        first.settle(ENDED);
        first.settle(ENDED);
        time.advanceTimeBy(Duration.ofHours(1));
        assertThat(acquire(slot).statuses().get(0).reading().remaining()).isZero();
        second.settle(ENDED);
        assertThat(acquire(slot)).isInstanceOf(Acquisition.Granted.class);
    }

    @Test
    void anErrorCausedByHangingUpIsNotRefunded() {
        List<Charge> once = List.of(charge("1/d refund-on=5xx", "a"));

        permitOf(acquire(once))
                .settle(new RequestOutcome(new RequestOutcome.Response(500, name -> List.of(), false), null, null));

        assertThat(acquire(once)).isInstanceOf(Acquisition.Denied.class);
    }

    @Test
    void aShadowLimitRefundsOnlyWhatItTook() {
        List<Charge> shadow = List.of(charge("1/d refund-on=2xx mode=shadow", "a"));
        acquire(shadow);

        permitOf(acquire(shadow))
                .settle(new RequestOutcome(new RequestOutcome.Response(200, name -> List.of(), true), null, null));

        assertThat(acquire(shadow).statuses().get(0).reading().isExceeded()).isTrue();
    }

    private static Permit permitOf(Acquisition acquisition) {
        Permit permit = new Permit(RequestLoop.NONE);
        permit.add((Acquisition.Granted) acquisition);
        return permit;
    }

    private Acquisition acquire(List<Charge> charges) {
        return new LocalRateLimiter(store).acquire(charges, Runnable::run).block();
    }
}
