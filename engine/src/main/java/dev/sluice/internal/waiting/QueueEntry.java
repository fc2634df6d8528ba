package dev.sluice.internal.waiting;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.queue.FairQueue;
import dev.sluice.internal.queue.FairnessKey;
import dev.sluice.internal.time.RequestLoop;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One request in one {@link WaitQueue}. */
final class QueueEntry extends FairQueue.Entry {
    final Charge charge;
    final FairnessKey key;
    final RequestLoop loop;
    private final Consumer<QueueEntry> ask;
    private final Consumer<QueueEntry> giveUp;

    @Nullable
    WaitQueue queue;

    /** Whether it has been told to ask, and the queue has yet to hear what came of that. */
    boolean isAsking;

    boolean hasLeft;

    /** Takes what asks the store, and what ends the wait. Both run on the loop. */
    QueueEntry(
            Charge charge,
            FairnessKey key,
            long arrival,
            RequestLoop loop,
            Consumer<QueueEntry> ask,
            Consumer<QueueEntry> giveUp) {
        super(arrival);
        this.charge = charge;
        this.key = key;
        this.loop = loop;
        this.ask = ask;
        this.giveUp = giveUp;
    }

    WaitQueue queue() {
        return requireNonNull(queue);
    }

    void tellToAsk() {
        isAsking = true;
        loop.execute(() -> ask.accept(this));
    }

    void tellToGiveUp() {
        loop.execute(() -> giveUp.accept(this));
    }
}
