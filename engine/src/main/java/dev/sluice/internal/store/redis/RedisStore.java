package dev.sluice.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Receipt;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.SharedStore.Shard;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.BackgroundScheduler;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.SlotHash;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.ssl.SslBundle;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Counters in Redis, one key each, on Redis's clock. On a cluster it routes by itself, over a {@link RedisLink} to each
 * primary, so that each connection is replaced and each call is sent at most once just as with a single server.
 *
 * <p>A single server may turn out to be a cluster, as managed services offer one behind a URL. The first call that it
 * refuses for its slots shows that.
 */
public final class RedisStore implements SharedStore {

    private static final Logger log = LoggerFactory.getLogger(RedisStore.class);
    private static final Pattern MOVED = Pattern.compile("\\bMOVED (\\d+) (\\S+)");

    private static final Duration CROSS_SLOT_CHECK_INTERVAL = Duration.ofSeconds(5);

    private final RedisSettings settings;
    private final Script script;
    private final RedisClients clients;
    private final ClusterMap map;
    private final RedisKeyValueStore documents;
    private final Map<String, Server> nodes = new ConcurrentHashMap<>();

    /** The server that has all counters; null on a cluster. */
    private volatile @Nullable Server single;

    RedisStore(RedisSettings settings, @Nullable SslBundle tls, Script script) {
        this.settings = settings;
        this.script = script;
        this.clients = new RedisClients(settings, tls);
        this.map = new ClusterMap(settings, node -> new RedisLink(clients.connect(settings.node(node)), failure -> {}));
        this.documents = new RedisKeyValueStore(
                script.prefix(), key -> serverOf(SlotHash.getSlot(key)).forDocuments, clients.replyThread());
        this.single = settings.cluster().nodes().isEmpty() ? singleServer() : null;
    }

    /** The store, whether or not Redis is up. It takes settings that have been checked. */
    public static SharedStore open(
            RedisSettings settings, @Nullable SslBundle tls, String keyPrefix, InstantSource clock) {
        return new RedisStore(settings, tls, new Script(Script.source(), keyPrefix, clock));
    }

    @Override
    public void discover() {
        map.discover();
    }

    @Override
    public void start(BackgroundScheduler scheduler) {
        map.start(scheduler);
        scheduler.repeat(
                "calls across slots",
                CROSS_SLOT_CHECK_INTERVAL,
                () -> Flux.fromIterable(nodes.values())
                        .flatMap(Server::checkCrossSlot)
                        .subscribeOn(replyThread())
                        .blockLast());
    }

    /** A counter's hash slot. The key's prefix makes no difference, since only the braces of a counter's id are hashed. */
    @Override
    public int slotOf(Counter counter) {
        return single != null ? 0 : SlotHash.getSlot(counter.id());
    }

    @Override
    public String tagOf(int slot) {
        return single != null ? "" : HashTags.of(slot);
    }

    @Override
    public Shard shardOf(int slot) {
        return serverOf(slot);
    }

    /** The primaries. It also lets go of the nodes that hold no slots any more. */
    @Override
    public Set<Shard> shards() {
        Server only = single;
        if (only != null) {
            return Set.of(only);
        }
        Set<String> current = map.primaries();
        nodes.values().stream()
                .filter(node -> !current.contains(node.address))
                .toList()
                .forEach(gone -> {
                    nodes.remove(gone.address);
                    gone.close();
                });
        return current.stream().map(this::nodeAt).collect(Collectors.toUnmodifiableSet());
    }

    @Override
    public Mono<Receipt.Outcome> fence(Receipt receipt) {
        return documents
                .run(receipt.name(), (redis, key) -> Script.fence(receipt, redis, key))
                .mapNotNull(receipt::outcomeIn);
    }

    @Override
    public Flux<String> risks(boolean hasMonthlyQuotas) {
        return Flux.fromIterable(shards())
                .cast(Server.class)
                .flatMapSequential(
                        server -> Durability.risksOf(server.toString(), server.forDocuments, hasMonthlyQuotas))
                .subscribeOn(replyThread());
    }

    @Override
    public KeyValueStore documents() {
        return documents;
    }

    @Override
    public MapStore maps() {
        return new RedisMapStore(documents);
    }

    @Override
    public Scheduler replyThread() {
        return clients.replyThread();
    }

    @Override
    public void close() {
        clients.close();
    }

    private Server singleServer() {
        List<String> candidates = settings.masterreplica().nodes();
        if (!candidates.isEmpty()) {
            byte[] unusedKey = (script.prefix() + "unused").getBytes(UTF_8);
            return new Server(
                    "The Redis primary among " + String.join(", ", candidates),
                    candidates.get(0),
                    clients.connectToPrimary(
                            candidates.stream().map(settings::node).toList(), unusedKey));
        }
        RedisURI uri = settings.server();
        String address = uri.getHost() + ":" + uri.getPort();
        return new Server(
                uri.getSentinels().isEmpty()
                        ? "Redis at " + address
                        : "Redis primary \"" + uri.getSentinelMasterId() + "\"",
                address,
                clients.connect(uri));
    }

    private Server serverOf(int slot) {
        Server only = single;
        return only != null ? only : nodeAt(map.ownerOf(slot));
    }

    private Server nodeAt(String address) {
        Server known = nodes.get(address);
        return known != null
                ? known
                : nodes.computeIfAbsent(
                        address,
                        unused -> address.equals(ClusterMap.NOBODY)
                                ? new Server("Redis Cluster", address, Mono.error(map::whyUnknown))
                                : new Server("Redis at " + address, address, clients.connect(settings.node(address))));
    }

    /** Learns of the cluster from a server's failure. */
    private void failed(Server server, StoreException failure) {
        server.allowsCrossSlot = false;
        if (failure.reason() == Reason.MOVING && single != null) {
            becomeACluster();
        }
        Matcher moved = MOVED.matcher(String.valueOf(failure.getMessage()));
        if (moved.find()) {
            map.moved(Integer.parseInt(moved.group(1)), ClusterMap.onHostOf(server.address, moved.group(2)));
        }
        map.doubt();
    }

    private synchronized void becomeACluster() {
        Server seed = single;
        if (seed != null) {
            log.info("{} is a cluster", seed);
            map.seed(seed.address);
            single = null;
            seed.close();
        }
    }

    private final class Server implements Shard {

        private final String name;
        private final String address;
        private final RedisLink link;
        private final RedisLink forDocuments;
        private volatile boolean allowsCrossSlot;

        Server(String name, String address, Mono<StatefulRedisConnection<byte[], byte[]>> connect) {
            this.name = name;
            this.address = address;
            this.link = new RedisLink(connect, failure -> failed(this, failure));
            this.forDocuments = new RedisLink(connect, failure -> failed(this, failure));
        }

        @Override
        public Mono<List<StoreResult>> run(List<Operation> operations, @Nullable Receipt receipt) {
            return script.run(operations, receipt, false, link);
        }

        @Override
        public @Nullable WithReceipts crossSlot() {
            return allowsCrossSlot ? (operations, receipt) -> script.run(operations, receipt, true, link) : null;
        }

        /** Finds out whether this node checks the slots of undeclared keys, by offering it a key of another primary. It never fails. */
        Mono<Boolean> checkCrossSlot() {
            return Flux.fromIterable(map.primaries())
                    .filter(other -> !allowsCrossSlot && !other.equals(address))
                    .next()
                    .flatMap(other -> script.allowsCrossSlot(
                            map.aSlotOf(address), map.lastSlotOf(address), map.aSlotOf(other), forDocuments))
                    .timeout(CROSS_SLOT_CHECK_INTERVAL, replyThread())
                    .doOnNext(allows -> allowsCrossSlot = allows)
                    .onErrorComplete();
        }

        /** For a single server they are in two slots, which a cluster refuses. */
        @Override
        public List<Counter> probe() {
            return single != null
                    ? List.of(new Counter("probe", null), new Counter("second-probe", null))
                    : List.of(new Counter(HashTags.of(map.aSlotOf(address)) + "probe", null));
        }

        void close() {
            link.close();
            forDocuments.close();
        }

        @Override
        public String toString() {
            return name;
        }
    }
}
