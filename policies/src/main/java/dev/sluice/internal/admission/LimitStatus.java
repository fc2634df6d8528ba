package dev.sluice.internal.admission;

import dev.sluice.internal.policy.Limit;
import java.util.ArrayList;
import java.util.List;

/**
 * Where a request stands with one limit.
 *
 * @param time when the reading held, on the store's clock
 */
public record LimitStatus(Charge charge, Reading reading, long time) {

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

    /** The one with the longest wait or, if none has a wait, the fewest requests left. */
    public static LimitStatus binding(List<LimitStatus> statuses) {
        LimitStatus binding = statuses.get(0);
        for (LimitStatus other : statuses) {
            binding = other.bindsTighterThan(binding) ? other : binding;
        }
        return binding;
    }

    public long requestsLeft() {
        return reading.remaining() / charge.cost();
    }

    public Limit limit() {
        return charge.limit();
    }

    public boolean refuses() {
        return reading.isExceeded() && !charge.quota().shadow();
    }

    /** The same, seen later. A refusal stays one. */
    public LimitStatus after(long micros) {
        long wait = reading.isExceeded() ? Math.max(1, reading.waitMicros() - micros) : 0;
        return new LimitStatus(
                charge,
                new Reading(
                        reading.remaining(),
                        Math.max(0, reading.resetMicros() - micros),
                        Math.max(0, reading.moreMicros() - micros),
                        wait,
                        Math.max(0, reading.delayMicros() - micros)),
                time + micros);
    }

    private boolean bindsTighterThan(LimitStatus other) {
        if (reading.waitMicros() != other.reading.waitMicros()) {
            return reading.waitMicros() > other.reading.waitMicros();
        }
        long fewer = other.requestsLeft() - requestsLeft();
        return fewer != 0 ? fewer > 0 : reading.resetMicros() > other.reading.resetMicros();
    }
}
