package dev.sluice.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.time.BackgroundScheduler;
import io.lettuce.core.cluster.SlotHash;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Which node of a Redis Cluster holds each slot, as {@code host:port}. It asks a node every second. */
final class ClusterMap implements AutoCloseable {

    /** The owner of a slot that no node is known to hold. */
    static final String NOBODY = "";

    private static final Duration BETWEEN_POLLS = Duration.ofSeconds(1);

    private final List<String> seeds;
    private final Function<String, RedisLink> connect;
    private final Map<String, RedisLink> links = new ConcurrentHashMap<>();
    private final Disposable.Composite polling = Disposables.composite();
    private volatile String[] owners = noOwners();
    private volatile Set<String> primaries = Set.of(NOBODY);
    private volatile Set<String> members = Set.of();
    private volatile StoreException whyUnknown = new StoreException(Reason.CONNECTION, "no node has answered", false);

    ClusterMap(List<String> seeds, Function<String, RedisLink> connect) {
        this.seeds = List.copyOf(seeds);
        this.connect = connect;
    }

    /** Blocks until a seed has answered, or all have failed to. */
    void start(BackgroundScheduler scheduler, Duration patience) {
        poll(patience).block();
        polling.add(scheduler.repeat(
                "cluster slots", BETWEEN_POLLS, () -> poll(BETWEEN_POLLS).block()));
    }

    String ownerOf(int slot) {
        return owners[slot];
    }

    Set<String> primaries() {
        return primaries;
    }

    StoreException whyUnknown() {
        return whyUnknown;
    }

    /** Notes that a slot has moved, as a node has said ahead of the next poll. */
    synchronized void moved(int slot, String owner) {
        String[] next = owners.clone();
        next[slot] = owner;
        publish(next);
    }

    /**
     * Asks the nodes until one answers. The order is new each time, so that a node which is cut off from the others is
     * not believed for long.
     */
    private Mono<Void> poll(Duration patience) {
        List<String> nodes = Stream.concat(seeds.stream(), members.stream())
                .distinct()
                .collect(Collectors.toCollection(ArrayList::new));
        Collections.shuffle(nodes);
        List.copyOf(links.keySet()).stream()
                .filter(node -> !nodes.contains(node))
                .forEach(gone -> requireNonNull(links.remove(gone)).close());
        return Flux.fromIterable(nodes)
                .concatMap(node -> links.computeIfAbsent(node, connect)
                        .run(redis -> redis.clusterSlots().collectList())
                        .timeout(patience)
                        .doOnNext(ranges -> read(ranges, node))
                        .doOnError(StoreException.class, error -> whyUnknown = error.with(false))
                        .onErrorComplete())
                .next()
                .then();
    }

    /** Takes in a reply to CLUSTER SLOTS. Each range is its first and last slot, its primary, and then its replicas. */
    private synchronized void read(List<Object> ranges, String asked) {
        String[] next = noOwners();
        Set<String> nodes = new HashSet<>();
        for (Object entry : ranges) {
            List<?> range = (List<?>) entry;
            List<String> holders = range.stream()
                    .skip(2)
                    .map(node -> addressOf((List<?>) node, asked))
                    .toList();
            Arrays.fill(next, ((Long) range.get(0)).intValue(), ((Long) range.get(1)).intValue() + 1, holders.get(0));
            nodes.addAll(holders);
        }
        nodes.remove(NOBODY);
        members = nodes;
        whyUnknown = new StoreException(Reason.CLUSTER_DOWN, "no node with an address holds the slot", false);
        publish(next);
    }

    private void publish(String[] next) {
        primaries = Set.copyOf(Arrays.asList(next));
        owners = next;
    }

    /** A node that does not know its own host leaves it out. */
    private static String addressOf(List<?> node, String asked) {
        String host = node.get(0) instanceof byte[] bytes ? new String(bytes, UTF_8) : "";
        return onHostOf(asked, host + ":" + node.get(1));
    }

    /** A node can also be given as "?", or as anything else that nobody can connect to. */
    static String onHostOf(String asked, String address) {
        String whole = address.lastIndexOf(':') == 0 ? asked.substring(0, asked.lastIndexOf(':')) + address : address;
        return RedisSettings.HOST_AND_PORT.matcher(whole).matches() ? whole : NOBODY;
    }

    private static String[] noOwners() {
        String[] none = new String[SlotHash.SLOT_COUNT];
        Arrays.fill(none, NOBODY);
        return none;
    }

    @Override
    public void close() {
        polling.dispose();
    }
}
