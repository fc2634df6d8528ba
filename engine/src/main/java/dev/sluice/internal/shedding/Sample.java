package dev.sluice.internal.shedding;

/**
 * One request that was sent to the upstream and has ended.
 *
 * @param concurrency how many places were held when it was sent, its own included
 * @param isBacklogged whether its caller was asking for more than it got
 */
record Sample(long start, long end, SlotResult result, int concurrency, boolean isBacklogged) {

    /** A request can be taken for a long poll only if it lasts longer than this. */
    static final long MIN_LONG_POLL = 3_000_000;

    /** A failure that comes sooner than this was the upstream's refusal, and not a timeout. */
    private static final long MIN_TIMEOUT = 100_000;

    long latency() {
        return end - start;
    }

    boolean isAnswer() {
        return result == SlotResult.ANSWERED;
    }

    boolean isRefusal() {
        return result == SlotResult.FAILED && latency() < MIN_TIMEOUT;
    }

    /** The same as a failure, if its client left only after waiting longer than usual. */
    Sample timedOutIfOver(long usualLatency) {
        return result == SlotResult.ABANDONED && latency() > usualLatency + MIN_TIMEOUT ? as(SlotResult.FAILED) : this;
    }

    Sample as(SlotResult other) {
        return new Sample(start, end, other, concurrency, isBacklogged);
    }
}
