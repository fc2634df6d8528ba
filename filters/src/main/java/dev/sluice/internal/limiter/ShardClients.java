package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.SharedStore.Shard;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.time.BackgroundScheduler;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;

/** A client for each shard of a shared store, so that a dead shard degrades only the counters on it. */
public final class ShardClients implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(ShardClients.class);

    private static final Duration BETWEEN_PROBES = Duration.ofSeconds(1);

    private final SharedStore store;
    private final Duration deadline;
    private final MeterRegistry meters;
    private final Map<Shard, ShardClient> clients = new ConcurrentHashMap<>();

    private final Disposable.Composite upkeep = Disposables.composite();

    public ShardClients(SharedStore store, Duration deadline, MeterRegistry meters) {
        this.store = store;
        this.deadline = deadline;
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
        store.start(scheduler);
        Flux.fromIterable(store.shards()).flatMap(shard -> of(shard).warmUp()).blockLast();
        upkeep.add(scheduler.repeat("shard probes", BETWEEN_PROBES, this::update));
    }

    int slotOf(Charge charge) {
        return store.slotOf(charge.counter());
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

    ShardClient of(Charge charge) {
        return of(store.shardOf(slotOf(charge)));
    }

    boolean anyIsHealthy() {
        return clients.values().stream().anyMatch(client -> client.failure() == null);
    }

    boolean areIdle() {
        return clients.values().stream().allMatch(ShardClient::isIdle);
    }

    /** Follows shards as they come, fail and go. A new one is tried before a request has to. */
    private void update() {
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
    public Map<String, String> status() {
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
        return known != null
                ? known
                : clients.computeIfAbsent(
                        shard,
                        unused -> new ShardClient(shard, store.replyThread(), deadline, reason -> count(reason, 1)));
    }

    private void count(Reason reason, int failures) {
        meters.counter("sluice.store.failures", "reason", reason.toString()).increment(failures);
    }

    @Override
    public void close() {
        upkeep.dispose();
        store.close();
    }
}
