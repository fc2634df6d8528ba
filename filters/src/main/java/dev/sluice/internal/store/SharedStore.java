package dev.sluice.internal.store;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.time.BackgroundScheduler;
import java.util.Set;
import reactor.core.scheduler.Scheduler;

/** A store that replicas share. It is made of shards, which fail one by one; a single server is one shard. */
public interface SharedStore extends AutoCloseable {

    /** One server's part of the counters. Each operation that it is given stays within one slot. */
    interface Shard extends Store {

        /** A counter on this shard that is no limit's. */
        Counter probe();
    }

    /** Begins its periodic work. It may block to find its shards, whether or not they are up. */
    default void start(BackgroundScheduler scheduler) {}

    /** A counter's hash slot. Only counters with the same slot can be in one operation. */
    int slotOf(Counter counter);

    Shard shardOf(int slot);

    /** The shards that hold slots now. */
    Set<Shard> shards();

    KeyValueStore documents();

    /** The thread that reads replies. Time that it spends waiting is the store's silence, and nothing else is. */
    Scheduler replyThread();

    @Override
    void close();
}
