package dev.sluice.internal.algorithm;

import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/**
 * A bucket that refills continuously. It counts in whole numbers only, so no rate drifts.
 *
 * @param missing the whole tokens that are missing
 * @param progress how far the next token has come back, where the period in microseconds is a whole token
 * @param time the latest time this counter has seen
 * @param count the tokens that come back in a period. After a limit is lowered this stays the old count until a charge
 *     fits again: a full hour of a large plan would otherwise take days to come back under a small one
 */
record TokenBucket(Quota quota, long missing, long progress, long time, long count) implements Usage {

    /** A century. Longer waits are cut to this, which Lua's doubles still hold exactly. */
    static final long MAX_WAIT = TimeUnit.DAYS.toMicros(36_500);

    static TokenBucket full(Quota quota, long now) {
        return new TokenBucket(quota, 0, 0, now, quota.count());
    }

    @Override
    public Usage at(long now, Quota next) {
        long latest = Math.max(now, time);
        long period = quota.period().micros();
        Division refill = Division.of(count, latest - time, period);
        long gathered = progress + refill.remainder();
        return new TokenBucket(next, missing, gathered % period, latest, Math.max(count, next.count()))
                .refilled(refill.quotient() + gathered / period);
    }

    @Override
    public long used(long now) {
        return missing;
    }

    @Override
    public long timeToFree(long tokens, long now) {
        Division whole = Division.of(quota.period().micros(), tokens, count);
        long refill = whole.quotient() - Math.floorDiv(progress - whole.remainder(), count);
        return Math.min(refill + (time - now), MAX_WAIT);
    }

    @Override
    public Usage plus(long cost, long now) {
        return new TokenBucket(
                quota, missing + cost, progress, time, missing + cost <= quota.capacity() ? quota.count() : count);
    }

    /**
     * Refunds part of a charge. The oldest tokens come back first, so of a charge no more is still out than a bucketful
     * less the refill since the bucket was empty. In debt, that time is still to come.
     */
    @Override
    public Usage minus(long amount, long chargedAt) {
        long between = Division.of(
                        count, Math.abs(time - chargedAt), quota.period().micros())
                .quotient();
        return refilled(Math.max(0, Math.min(amount, quota.capacity() + (chargedAt > time ? between : -between))));
    }

    @Override
    public LongStream numbers() {
        return LongStream.of(missing, progress, time, count);
    }

    private TokenBucket refilled(long tokens) {
        return tokens < missing ? new TokenBucket(quota, missing - tokens, progress, time, count) : full(quota, time);
    }
}
