package dev.sluice.internal.admission;

import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Limit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a request stands with one limit.
 *
 * @param time when the reading held, on the store's clock
 */
public record LimitStatus(Charge charge, Reading reading, long time) {

    /** By the longest wait, then the fewest requests left, then the latest reset. A slot in flight comes back at any moment, so it is last. */
    public static final Comparator<LimitStatus> TIGHTEST_FIRST = LimitStatus::compareTightness;

    /** One for each charge, with the reading in its place. */
    public static List<LimitStatus> of(List<Charge> charges, List<Reading> readings, long time) {
        List<LimitStatus> statuses = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            statuses.add(new LimitStatus(charges.get(i), readings.get(i), time));
        }
        return statuses;
    }

    public static boolean anyRefuses(List<LimitStatus> statuses) {
        for (LimitStatus status : statuses) {
            if (status.refuses()) {
                return true;
            }
        }
        return false;
    }

    /** The tightest one. */
    public static LimitStatus binding(List<LimitStatus> statuses) {
        return Collections.min(statuses, TIGHTEST_FIRST);
    }

    public long requestsLeft() {
        return reading.remaining() / Math.max(1, charge.cost());
    }

    /**
     * The time by which a refund finds the charge. For a bucket it is when the bucket was, or will be, just empty. From that a refund
     * can tell how much of the charge has been refilled already.
     */
    public long chargedAt() {
        Quota quota = charge.quota();
        return quota.isBucket() && !charge.isReserve() && reading.resetMicros() > 0
                ? time + reading.resetMicros() - quota.refillMicros()
                : time;
    }

    public Limit limit() {
        return charge.limit();
    }

    public boolean refuses() {
        return reading.isExceeded() && !charge.quota().shadow();
    }

    /** The counter's settled usage; null if the counter was not read, or a block may hide its usage. */
    public @Nullable Long used() {
        if (reading.totals() != null) {
            return reading.totals().used();
        }
        boolean mayBeHidden = charge.quota().blockMicros() > 0 && reading.isExceeded() && reading.settledBalance() == 0;
        return !charge.canEverFit() || mayBeHidden ? null : charge.quota().capacity() - reading.settledBalance();
    }

    /** Whether the charge does not fit beside the usage alone. */
    public boolean isSpent() {
        return reading.isExceeded() && reading.settledBalance() < charge.needed();
    }

    /** Whether the charge would fit, if it were not for the reserves of running requests. */
    public boolean waitsForReserves() {
        return reading.isExceeded() && !isSpent() && reading.balance() < charge.needed();
    }

    /** Whether the charge would fit, if its counter were not paused or others did not wait for it. */
    public boolean isHeldBack() {
        return reading.isExceeded() && reading.balance() >= charge.needed();
    }

    /** Whether the wait is more than a guess. A slot, a turn or a reserve can come free at any moment. */
    public boolean knowsItsWait() {
        return !charge.quota().isInFlight() && !waitsForReserves();
    }

    /** Whether its limit lets a request wait, and the wait may be over within a time. */
    public boolean mayBeOverWithin(long micros) {
        return limit().waits() && (knowsItsWait() ? reading.waitMicros() <= micros : micros > 0);
    }

    /** A refusal with at least this wait. */
    public LimitStatus heldFor(long micros) {
        return new LimitStatus(charge, reading.waiting(Math.max(micros, reading.waitMicros())), time);
    }

    /** The same reading for another charge on its counter. */
    public LimitStatus of(Charge other) {
        return new LimitStatus(other, reading, time);
    }

    /** The same refusal for a stream, whose own reserve is as good as used. Only those of others can come free. */
    public LimitStatus spending(long own) {
        long others = Math.max(0, reading.reserved() - own);
        boolean mayComeFree = others > 0 && reading.balance() + others >= charge.needed();
        long wait = mayComeFree ? reading.waitMicros() : Math.max(reading.waitMicros(), reading.moreMicros());
        return new LimitStatus(
                charge,
                new Reading(
                        reading.remaining(),
                        reading.debt(),
                        reading.resetMicros(),
                        reading.moreMicros(),
                        wait,
                        0,
                        others,
                        reading.totals()),
                time);
    }

    /** Whether it refuses until more credit is granted, which no wait brings about. */
    public boolean needsCredit() {
        return refuses() && charge.quota().isLifetime() && isSpent();
    }

    /** The same, seen later. */
    public LimitStatus after(long micros) {
        return new LimitStatus(charge, reading.after(micros), time + micros);
    }

    private static int compareTightness(LimitStatus one, LimitStatus other) {
        int byWait = Long.compare(other.reading.waitMicros(), one.reading.waitMicros());
        int byKind = byWait != 0
                ? byWait
                : Boolean.compare(
                        one.charge.quota().isInFlight(), other.charge.quota().isInFlight());
        int byLeft = byKind != 0 ? byKind : Long.compare(one.requestsLeft(), other.requestsLeft());
        return byLeft != 0 ? byLeft : Long.compare(other.reading.resetMicros(), one.reading.resetMicros());
    }
}
