package dev.sluice.internal.shedding;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Requests that were sent one after another. It waits for the slowest, since the first answers are the fast ones. */
final class Cohort {

    static final int LARGEST = 256;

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
        if (!isClosed || now == to) {
            to = now;
            isClosed |= ++sent >= latencies.length;
        }
    }

    /** Takes in no more requests. */
    void close() {
        isClosed = true;
    }

    void add(Sample sample) {
        if (sample.start() >= from && sample.start() <= to) {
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

    boolean isComplete() {
        return isClosed && ended >= sent;
    }

    boolean hasManyUnanswered() {
        return 4 * answers < 3 * ended;
    }

    /** Null unless most of its requests were answered. */
    @Nullable
    Latencies latencies() {
        return 2 * answers > ended ? new Latencies(Arrays.copyOf(latencies, answers), timeOfAll) : null;
    }
}
