package dev.sluice.count;

import java.math.BigInteger;
import java.util.concurrent.TimeUnit;

/**
 * A bucket that refills continuously. It counts in whole numbers only, so no rate drifts.
 *
 * @param used the whole tokens that are missing
 * @param progress how far the next token has come back, where the period in microseconds is a whole token
 * @param time the latest time this counter has seen
 */
record TokenBucket(Quota quota, long used, long progress, long time) implements Usage {

    /** A century. Longer waits are cut to this, which Lua's doubles still hold exactly. */
    private static final long LONGEST_WAIT = TimeUnit.DAYS.toMicros(36_500);

    @Override
    public Usage at(long now, Quota next) {
        long latest = Math.max(now, time);
        long period = quota.period().micros();
        Division refill = Division.of(quota.count(), latest - time, period);
        long gathered = progress + refill.remainder();
        long missing = used - refill.quotient() - gathered / period;
        return missing > 0
                ? new TokenBucket(next, missing, gathered % period, latest)
                : new TokenBucket(next, 0, 0, latest);
    }

    @Override
    public long waitFor(long cost, long now) {
        return timeToRefill(used + cost - quota.capacity(), now);
    }

    @Override
    public Usage plus(long cost) {
        return new TokenBucket(quota, used + cost, progress, time);
    }

    @Override
    public long remaining() {
        return Math.max(0, quota.capacity() - used);
    }

    @Override
    public long resetIn(long now) {
        return timeToRefill(used, now);
    }

    private long timeToRefill(long tokens, long now) {
        if (tokens <= 0) {
            return 0;
        }
        Division whole = Division.of(quota.period().micros(), tokens, quota.count());
        long refill = whole.quotient() - Math.floorDiv(progress - whole.remainder(), quota.count());
        return Math.min(refill + (time - now), LONGEST_WAIT);
    }

    /** An exact {@code a * b / divisor}, whose quotient saturates far beyond any count or wait. */
    private record Division(long quotient, long remainder) {

        private static final long SATURATED = 1L << 60;

        static Division of(long a, long b, long divisor) {
            long product = a * b;
            if (Math.multiplyHigh(a, b) == 0 && product >= 0 && product < SATURATED) {
                return new Division(product / divisor, product % divisor);
            }
            BigInteger[] exact = BigInteger.valueOf(a)
                    .multiply(BigInteger.valueOf(b))
                    .divideAndRemainder(BigInteger.valueOf(divisor));
            return new Division(exact[0].min(BigInteger.valueOf(SATURATED)).longValue(), exact[1].longValue());
        }
    }
}
