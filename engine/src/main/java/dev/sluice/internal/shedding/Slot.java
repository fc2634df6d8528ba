package dev.sluice.internal.shedding;

import dev.sluice.internal.queue.FairQueue;
import java.util.function.Consumer;

/** One request at a {@link ConcurrencyLimiter}. Only the limiter changes it, under its lock. */
public final class Slot extends FairQueue.Entry {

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

    int concurrency;

    Slot(long number, long now, Consumer<Boolean> turn) {
        super(number);
        this.since = now;
        this.turn = turn;
    }
}
