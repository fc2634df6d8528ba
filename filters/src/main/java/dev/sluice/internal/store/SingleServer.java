package dev.sluice.internal.store;

import dev.sluice.internal.admission.Counter;
import java.util.Set;

/** A shared store that is its own one shard. */
public interface SingleServer extends SharedStore, SharedStore.Shard {
    @Override
    default Counter probe() {
        return new Counter("probe", false);
    }

    @Override
    default int slotOf(Counter counter) {
        return 0;
    }

    @Override
    default Shard shardOf(int slot) {
        return this;
    }

    @Override
    default Set<Shard> shards() {
        return Set.of(this);
    }
}
