package dev.sluice.edge.downstream;

import dev.sluice.internal.buffer.BufferBudget;

/** Counts the bytes that a connection has read and that have not reached a request: half a header, or pipelined requests. */
final class UndecodedBytes {

    /** The most that HTTP/1 grows by when it is decoded, as a run of tiny header lines does. */
    static final int GROWTH = 32;

    /** How many bytes count as none. It covers a header's spaces and line ends, which {@link #decoded} is not told of. */
    private static final int SLACK = BufferBudget.ALLOWANCE / GROWTH;

    private long count;

    /** The size of the read that is being decoded; 0 between reads. */
    private int reading;

    void beginRead(int bytes) {
        reading = bytes;
        count += bytes;
    }

    void endRead() {
        reading = 0;
    }

    /** Notes that so many bytes have reached a request. With the end of a header, all that earlier reads brought has. */
    void decoded(long bytes, boolean endsHeader) {
        count = endsHeader && reading > 0 ? Math.min(count - bytes, reading) : count - bytes;
        count = count < SLACK ? 0 : count;
    }

    void clear() {
        count = 0;
    }

    long count() {
        return count;
    }
}
