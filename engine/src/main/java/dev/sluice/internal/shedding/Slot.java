package dev.sluice.internal.shedding;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One request at a {@link ConcurrencyLimiter}. Only the limiter changes it, under its lock. */
public final class Slot {

    enum State {
        WAITING,
        SENT,
        OVER
    }

    /** Hears true when a request that had to queue may go on, or false when it is shed. It is called under the limiter's lock. */
    final Consumer<Boolean> turn;

    State state = State.WAITING;

    /** When it began to wait, and then when it was sent. */
    long since;

    /** Null if it did not queue, in which case nobody is charged for it. */
    FairQueue.@Nullable Flow flow;

    int concurrency;
    boolean isBacklogged;

    Slot(long now, Consumer<Boolean> turn) {
        this.since = now;
        this.turn = turn;
    }
}
