package dev.sluice.internal.shedding;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Requests that were sent one after another. It waits for the slow ones, since the first answers are the fast ones. It leaves
 * out long polls, which take far longer than the rest and keep no worker busy.
 */
final class Cohort {

    static final int MAX_SIZE = 256;

    private final long from;
    private final long[] latencies;
    private long to;
    private boolean isClosed;
    private int sent;
    private int ended;
    private int answers;
    private long timeOfAll;

    Cohort(long now, int size) {
        this.from = now;
        this.to = now;
        this.latencies = new long[size];
    }

    void noteSent(long now) {
        if (!isClosed) {
            to = now;
            isClosed = ++sent >= latencies.length;
        }
    }

    /** Takes in no more requests. */
    void close() {
        isClosed = true;
    }

    void add(Sample sample) {
        if (sample.start() >= from && sample.start() <= to && !isLongPoll(sample.latency())) {
            if (sample.isRefusal() || sample.result() == SlotResult.IRRELEVANT) {
                // It took none of the upstream's time.
                sent--;
                return;
            }
            ended++;
            timeOfAll += sample.latency();
            if (sample.isAnswer() && answers < latencies.length) {
                latencies[answers++] = sample.latency();
            }
        }
    }

    long age(long now) {
        return now - from;
    }

    boolean isComplete(long now) {
        return isClosed && (ended >= sent || isLongPoll(now - to));
    }

    boolean hasManyUnanswered() {
        return 4 * answers < 3 * ended;
    }

    /** Null unless most of its requests were answered. */
    @Nullable
    Latencies latencies() {
        return 2 * answers > ended ? new Latencies(Arrays.copyOf(latencies, answers), timeOfAll) : null;
    }

    private boolean isLongPoll(long latency) {
        return answers > 0 && latency > Math.max(Sample.MIN_LONG_POLL, 20 * timeOfAll / ended);
    }
}
