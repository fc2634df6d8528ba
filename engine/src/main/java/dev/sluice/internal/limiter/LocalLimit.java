package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;

/** A token bucket for each subject, in this process alone, by which Sluice protects itself. */
public final class LocalLimit {

    private static final int MAX_SUBJECTS = 50_000;

    private final Limit limit;
    private final MemoryStore store;

    /** The clock gives microseconds. */
    public LocalLimit(long count, Duration period, long burst, LongSupplier clock) {
        this.limit = Limit.internal("local", Quota.bucket(count, period, burst));
        this.store = new MemoryStore(MAX_SUBJECTS, clock);
    }

    /** How long until the subject has a token; 0 if it has one now. */
    public long waitMicros(String subject) {
        return store.runNow(new Operation.Inspect(chargeOf(subject), false))
                .readings()
                .get(0)
                .waitMicros();
    }

    /** Takes a token, even into debt. */
    public void charge(String subject) {
        store.runNow(new Operation.Adjust(chargeOf(subject), 0, 0, 1));
    }

    private Charge chargeOf(String subject) {
        return new Charge(limit, Counter.of(limit, null, List.of(subject)), 1);
    }
}
