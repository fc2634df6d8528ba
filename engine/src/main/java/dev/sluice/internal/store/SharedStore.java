package dev.sluice.internal.store;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.time.BackgroundScheduler;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** A store that replicas share. It is made of shards, which fail one by one; a single server is one shard. */
public interface SharedStore extends AutoCloseable {

    /** A store that can note which calls it has run. */
    @FunctionalInterface
    interface WithReceipts extends Store {

        /** Runs operations as {@link #run(List)} does, and writes the receipt with them. */
        Mono<List<StoreResult>> run(List<Operation> operations, @Nullable Receipt receipt);

        @Override
        default Mono<List<StoreResult>> run(List<Operation> operations) {
            return run(operations, null);
        }
    }

    /** One server's part of the counters. All operations of a call are in one slot. */
    interface Shard extends WithReceipts {

        /** The same shard for calls about several of its slots; null if it takes none just now, as after a call that has failed. */
        default @Nullable WithReceipts crossSlot() {
            return null;
        }

        /** Counters on this shard that are no limit's. */
        List<Counter> probe();
    }

    /** Blocks to find its shards, whether or not they are up. */
    default void discover() {}

    /** Begins its periodic work. */
    default void start(BackgroundScheduler scheduler) {}

    /** A counter's hash slot. */
    int slotOf(Counter counter);

    /** What a name has to start with to be in a slot. */
    String tagOf(int slot);

    Shard shardOf(int slot);

    /** The shards that hold slots now. */
    Set<Shard> shards();

    /**
     * Finds out what a call did whose reply was lost. If it has not run, this is empty and the call never will. It can be
     * asked again if it fails.
     */
    Mono<Receipt.Outcome> fence(Receipt receipt);

    /** What in the servers' settings can lose counters, in sentences. It is empty as far as they do not tell. */
    default Flux<String> risks(boolean hasMonthlyQuotas) {
        return Flux.empty();
    }

    KeyValueStore documents();

    MapStore maps();

    /** The thread that reads replies. Time that it spends waiting is the store's silence, and nothing else is. */
    Scheduler replyThread();

    @Override
    void close();
}
