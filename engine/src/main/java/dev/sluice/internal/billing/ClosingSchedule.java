package dev.sluice.internal.billing;

import dev.sluice.internal.algorithm.Period;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAccumulator;
import org.jspecify.annotations.Nullable;

/** Says when to go through the tenants to close periods, and which of them to look at. Times are microseconds on the store's clock. */
final class ClosingSchedule {
    /** How long after its end a period is closed, so that replicas can first send what they owe it. */
    private static final long GRACE = TimeUnit.MINUTES.toMicros(5);

    /** How long the store has to have answered, for the same reason. */
    private static final long AFTER_A_FAILURE = TimeUnit.MINUTES.toMicros(1);

    /** How long a period waits for lost data to be restored. Its counters keep it only through the next period. */
    private static final long WAIT_FOR_RESTORING = TimeUnit.DAYS.toMicros(20);

    /** How long there is after that for another file. */
    private static final long AFTER_RESTORING = TimeUnit.MINUTES.toMicros(15);

    private long notBefore;
    private long next;
    private long lastPass;
    private long lastFullPass;
    private boolean hadLostData;

    /** One pass. It looks at the tenants whose period has ended since the last one, and once a day at all. */
    final class Pass {
        final boolean isFull;

        private final long now;
        private final long wait;
        private final LongAccumulator nextEnd;

        private Pass(long now) {
            this.now = now;
            this.isFull = now >= lastFullPass + TimeUnit.DAYS.toMicros(1);
            this.wait = hadLostData ? WAIT_FOR_RESTORING : GRACE;
            this.nextEnd = new LongAccumulator(Math::min, now + TimeUnit.HOURS.toMicros(1));
        }

        /** Whether the last period of a calendar is to be closed. It also plans the next pass for that calendar. */
        boolean closes(Period calendar) {
            long due = calendar.windowStart(now) + wait;
            nextEnd.accumulate(due > now ? due : calendar.windowEnd(now) + wait);
            return due <= now && (isFull || due > lastPass);
        }

        void done() {
            next = nextEnd.get();
            lastPass = now;
            lastFullPass = isFull ? now : lastFullPass;
        }
    }

    void failed(long now) {
        notBefore = Math.max(notBefore, now + AFTER_A_FAILURE);
    }

    boolean isDue(long now) {
        return now >= Math.max(next, notBefore);
    }

    /** Hears whether a loss is open, and gives the pass that is due; null if none is. */
    @Nullable
    Pass passAt(long now, boolean hasLostData) {
        if (hadLostData && !hasLostData) {
            notBefore = now + AFTER_RESTORING;
            next = 0;
            lastFullPass = 0;
        }
        hadLostData = hasLostData;
        return isDue(now) ? new Pass(now) : null;
    }
}
