package dev.sluice.edge.downstream;

import java.util.concurrent.TimeUnit;

/**
 * Detects a flood of HTTP/2 streams that are reset as soon as they are opened, which gets round the cap on concurrent
 * streams. A stream that is cancelled later, as at a deadline, has held its place meanwhile and counts for little.
 */
final class RapidResets {

    private static final long YOUNG_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long WINDOW_NANOS = TimeUnit.SECONDS.toNanos(10);

    private static final int WEIGHT_OF_A_YOUNG_STREAM = 20;

    private final int max;
    private int firstYoungStream;
    private long youngSince;
    private long windowStart;
    private long count;

    RapidResets(int max) {
        this.max = max;
    }

    void opened(int stream, long now) {
        if (firstYoungStream == 0 || now - youngSince > YOUNG_NANOS) {
            firstYoungStream = stream;
            youngSince = now;
        }
    }

    /** Notes a reset, and says whether it is one too many. */
    boolean isFlood(int stream, long now) {

        if (count == 0 || now - windowStart > WINDOW_NANOS) {
            windowStart = now;
            count = 0;
        }
        count += stream >= firstYoungStream && now - youngSince <= YOUNG_NANOS ? WEIGHT_OF_A_YOUNG_STREAM : 1;
        return count > (long) max * WEIGHT_OF_A_YOUNG_STREAM;
    }
}
