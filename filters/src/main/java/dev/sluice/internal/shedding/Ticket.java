package dev.sluice.internal.shedding;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One request at a {@link Gate}. Only the gate changes it, under its lock. */
public final class Ticket {

    enum State {
        WAITING,
        SENT,
        OVER
    }

    /** Hears true when a request that had to queue may go on, or false when it is shed. It is called under the gate's lock. */
    final Consumer<Boolean> turn;

    State state = State.WAITING;

    /** When it began to wait, and then when it was sent. */
    long since;

    /** Null if it did not queue, in which case nobody is charged for it. */
    FairQueue.@Nullable Flow flow;

    int concurrency;
    boolean isBacklogged;

    Ticket(long now, Consumer<Boolean> turn) {
        this.since = now;
        this.turn = turn;
    }
}
