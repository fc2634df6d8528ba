package dev.sluice.internal.limiter;

import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.time.TimeSource;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.ObjLongConsumer;
import reactor.core.publisher.Mono;

/** A number that this replica counts up on one shard. If the shard has a lower one or none, it has lost data. */
final class ShardMark {
    private static final Duration LIFETIME = Duration.ofDays(35);
    private static final String FIELD = "count";

    final int slot;

    /** When the shard was last known to have all its data, on the store's clock. */
    volatile long verifiedAt;

    /** When the shard was last found to have lost data. */
    volatile long lostAt;

    private final SharedStore store;
    private final TimeSource clock;

    /** Tells of a loss, with the time before which all was well. */
    private final ObjLongConsumer<ShardMark> ifLost;

    private String map = "";
    private long count;
    private CompletableFuture<?> checking = CompletableFuture.completedFuture(true);

    ShardMark(SharedStore store, int slot, TimeSource clock, ObjLongConsumer<ShardMark> ifLost) {
        this.store = store;
        this.slot = slot;
        this.clock = clock;
        this.ifLost = ifLost;
    }

    /** Checks, unless a check is under way. It never fails, and cancelling it cancels no call. */
    synchronized Mono<Void> check() {
        if (checking.isDone()) {
            long start = clock.nowMicros();
            checking = (count == 0 ? begin() : countUp())
                    .doOnSuccess(done -> verifiedAt = start)
                    .onErrorComplete()
                    .toFuture();
        }
        return Mono.fromFuture(checking, true).then();
    }

    /** Takes a new name, so that a write which is still on its way cannot lower the count. */
    private Mono<?> begin() {
        map = store.tagOf(slot) + "mark." + UUID.randomUUID();
        return store.maps().putIfAbsent(map, FIELD, "1", LIFETIME).doOnNext(first -> count = 1);
    }

    /** The count may be one ahead already, if the last reply was lost. */
    private Mono<?> countUp() {
        String next = Long.toString(count + 1);
        return store.maps()
                .replace(map, FIELD, Long.toString(count), next, LIFETIME)
                .flatMap(isReplaced ->
                        isReplaced ? Mono.just(next) : store.maps().get(map, FIELD))
                .filter(next::equals)
                .doOnNext(found -> count++)
                .then(Mono.defer(() -> next.equals(Long.toString(count)) ? Mono.empty() : lost()));
    }

    private Mono<?> lost() {
        count = 0;
        lostAt = clock.nowMicros();
        ifLost.accept(this, verifiedAt);
        return begin();
    }
}
