package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.SharedStore.Shard;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A client for each shard of a shared store, so that a dead shard degrades only the counters on it. */
final class ShardClients implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(ShardClients.class);

    private static final Duration PROBE_INTERVAL = Duration.ofSeconds(1);

    private static final Duration CLOCK_READING_INTERVAL = Duration.ofMinutes(1);
    private static final Duration WHILE_MOVING = Duration.ofMillis(10);

    private final SharedStore store;
    private final ShardClient.Shared shared;
    private final MeterRegistry meters;
    private final Map<Shard, ShardClient> clients = new ConcurrentHashMap<>();

    ShardClients(
            SharedStore store,
            Duration deadline,
            Receipts receipts,
            LossRecovery recovery,
            TimeSource clock,
            MeterRegistry meters) {
        this.store = store;
        this.shared = new ShardClient.Shared(
                store.replyThread(), deadline, receipts, recovery, clock, reason -> count(reason, 1));
        this.meters = meters;
        Stream.of(Reason.values()).forEach(reason -> count(reason, 0));
        Gauge.builder(
                        "sluice.store.breaker.open",
                        clients,
                        all -> all.values().stream()
                                .filter(client -> !client.isClosed())
                                .count())
                .register(meters);
    }

    void start(BackgroundScheduler scheduler) {
        store.discover();
        Set<Shard> first = store.shards();
        Flux.fromIterable(first).flatMap(shard -> of(shard).warmUp()).blockLast();
        // The first call may have shown that a single server is a cluster.
        if (!store.shards().equals(first)) {
            store.discover();
            clients.clear();
            Flux.fromIterable(store.shards())
                    .flatMap(shard -> of(shard).warmUp())
                    .blockLast();
        }
        store.start(scheduler);
        scheduler.repeat(
                "the store's clock",
                CLOCK_READING_INTERVAL,
                () -> of(store.shardOf(0)).readClock());
        scheduler.repeat("shard probes", PROBE_INTERVAL, this::update);
    }

    private int slotOf(Charge charge) {
        return store.slotOf(charge.counter());
    }

    Collection<List<Charge>> bySlot(List<Charge> charges) {
        Map<Integer, List<Charge>> parts = new HashMap<>();
        charges.forEach(charge ->
                parts.computeIfAbsent(slotOf(charge), slot -> new ArrayList<>()).add(charge));
        return parts.values();
    }

    boolean shareASlot(List<Charge> charges) {
        int slot = slotOf(charges.get(0));
        for (int i = 1; i < charges.size(); i++) {
            if (slotOf(charges.get(i)) != slot) {
                return false;
            }
        }
        return true;
    }

    /** Runs an operation on its shard. While its slot is moving, it alone waits, up to the deadline. */
    Mono<StoreResult> run(Operation operation, RequestLoop loop) {
        return run(operation, loop, shared.deadline().toMillis());
    }

    private Mono<StoreResult> run(Operation operation, RequestLoop loop, long millisLeft) {
        int slot = slotOf(operation.charges().get(0));
        return of(store.shardOf(slot)).run(operation, slot, loop).onErrorResume(ShardClient::isMoving, moving -> {
            if (millisLeft <= 0) {
                count(Reason.MOVING, 1);
                return Mono.error(moving);
            }
            return loop.resume(Mono.delay(WHILE_MOVING, store.replyThread()))
                    .then(Mono.defer(() -> run(operation, loop, millisLeft - WHILE_MOVING.toMillis())));
        });
    }

    boolean isHealthy(Charge charge) {
        return of(store.shardOf(slotOf(charge))).failure() == null;
    }

    boolean anyIsHealthy() {
        return clients.values().stream().anyMatch(client -> client.failure() == null);
    }

    boolean areIdle() {
        return clients.values().stream().allMatch(ShardClient::isIdle);
    }

    /** Follows shards as they come, fail and go. A new one is tried before a request has to. */
    void update() {
        Set<Shard> current = store.shards();
        current.stream()
                .filter(shard -> !clients.containsKey(shard))
                .toList()
                .forEach(shard -> of(shard).warmUp().subscribe());
        for (Shard shard : List.copyOf(clients.keySet())) {
            if (!current.contains(shard)) {
                clients.remove(shard);
                log.info("{} holds no counters now", shard);
            }
        }
        clients.values().forEach(ShardClient::probeIfFailing);
    }

    /** What the health endpoint shows. */
    Map<String, String> status() {
        Map<String, String> status = new LinkedHashMap<>(Map.of("state", "up"));
        status.put("breaker", clients.values().stream().allMatch(ShardClient::isClosed) ? "closed" : "open");
        for (ShardClient client : clients.values()) {
            StoreException failure = client.failure();
            if (failure != null) {
                status.put("state", "failing");
                status.put("reason", failure.reason().toString());
                status.merge("failing", client.toString(), (first, next) -> first + ", " + next);
            }
        }
        return status;
    }

    private ShardClient of(Shard shard) {
        ShardClient known = clients.get(shard);
        return known != null ? known : clients.computeIfAbsent(shard, unused -> new ShardClient(shard, shared));
    }

    private void count(Reason reason, int failures) {
        meters.counter("sluice.store.failures", "reason", reason.toString()).increment(failures);
    }

    @Override
    public void close() {
        store.close();
    }
}
