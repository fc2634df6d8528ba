package dev.sluice.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.time.BackgroundScheduler;
import io.lettuce.core.cluster.SlotHash;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import reactor.core.publisher.Flux;

/**
 * Which node of a Redis Cluster holds each slot, as {@code host:port}. Every second it asks one node whether that still
 * holds. If not, or if a call has failed, it asks all of them: one node may be cut off, or have come back empty.
 */
final class ClusterMap {

    /** The owner of a slot that no node is known to hold. */
    static final String NOBODY = "";

    private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);

    private record Range(int first, int last, String primary) {}

    /** One node's answer. Its members are the primaries and their replicas. */
    private record View(String node, Set<Range> ranges, Set<String> members) {

        int slots() {
            return ranges.stream()
                    .mapToInt(range -> range.last() - range.first() + 1)
                    .sum();
        }
    }

    private final RedisSettings settings;
    private final Function<String, RedisLink> connect;
    private final Map<String, RedisLink> links = new ConcurrentHashMap<>();
    private final AtomicBoolean inDoubt = new AtomicBoolean(true);
    private volatile List<String> seeds;
    private volatile View accepted = new View(NOBODY, Set.of(), Set.of());
    private volatile String[] owners = allAt(NOBODY);
    private volatile Set<String> primaries = Set.of(NOBODY);
    private volatile StoreException whyUnknown = new StoreException(Reason.CONNECTION, "no node has answered", false);

    ClusterMap(RedisSettings settings, Function<String, RedisLink> connect) {
        this.settings = settings;
        this.seeds = settings.cluster().nodes().stream().map(String::strip).toList();
        this.connect = connect;
    }

    /** Without seeds, it asks nobody until it is given one. */
    void start(BackgroundScheduler scheduler) {
        scheduler.repeat("cluster slots", POLL_INTERVAL, () -> poll(POLL_INTERVAL));
    }

    /** Blocks until the seeds have answered, or failed to. */
    void discover() {
        poll(settings.connectTimeout());
    }

    /** Starts from a server that has turned out to be a cluster. Behind a proxy that names no nodes, it keeps every slot. */
    synchronized void seed(String address) {
        seeds = List.of(address);
        publish(allAt(address));
    }

    String ownerOf(int slot) {
        return owners[slot];
    }

    int aSlotOf(String primary) {
        return Math.max(0, Arrays.asList(owners).indexOf(primary));
    }

    int lastSlotOf(String primary) {
        return Math.max(0, Arrays.asList(owners).lastIndexOf(primary));
    }

    Set<String> primaries() {
        return primaries;
    }

    StoreException whyUnknown() {
        return whyUnknown;
    }

    /** Has the next poll ask every node. */
    void doubt() {
        inDoubt.set(true);
    }

    /** Notes that a slot has moved, as a node has said ahead of the next poll. */
    synchronized void moved(int slot, String owner) {
        if (!owners[slot].equals(owner)) {
            String[] next = owners.clone();
            next[slot] = owner;
            publish(next);
        }
    }

    private void poll(Duration patience) {
        View known = accepted;
        if (!inDoubt.getAndSet(false)
                && ask(Set.of(known.node()), patience).stream()
                        .anyMatch(view -> view.ranges().equals(known.ranges()))) {
            return;
        }
        Set<String> nodes = new HashSet<>(seeds);
        if (settings.asksEveryNode()) {
            nodes.addAll(known.members());
        }
        List.copyOf(links.keySet()).stream()
                .filter(node -> !nodes.contains(node))
                .forEach(gone -> requireNonNull(links.remove(gone)).close());
        mostShared(ask(nodes, patience), known).ifPresentOrElse(this::accept, this::doubt);
    }

    /** The view that most nodes have. One that stands alone is believed only if it loses no slots. */
    private static Optional<View> mostShared(List<View> views, View known) {
        Map<Set<Range>, Long> votes =
                views.stream().collect(Collectors.groupingBy(View::ranges, Collectors.counting()));
        ToLongFunction<View> votesFor = view -> votes.getOrDefault(view.ranges(), 0L);
        return views.stream()
                .filter(view -> view.slots() > 0 && (votesFor.applyAsLong(view) > 1 || view.slots() >= known.slots()))
                .max(Comparator.comparingLong(votesFor)
                        .thenComparingInt(View::slots)
                        .thenComparingInt(view -> view.members().size()));
    }

    private List<View> ask(Set<String> nodes, Duration patience) {
        return requireNonNull(Flux.fromIterable(nodes)
                .flatMap(node -> links.computeIfAbsent(node, connect)
                        .run(redis -> redis.clusterSlots().collectList())
                        .timeout(patience)
                        .map(ranges -> viewOf(node, ranges))
                        .doOnNext(view -> whyUnknown = new StoreException(
                                Reason.CLUSTER_DOWN, "no node with an address holds the slot", false))
                        .doOnError(StoreException.class, error -> whyUnknown = error.with(false))
                        .onErrorComplete())
                .collectList()
                .block());
    }

    /** Reads a reply to CLUSTER SLOTS. Each range is its first and last slot, its primary, and then its replicas. */
    private static View viewOf(String asked, List<Object> reply) {
        Set<Range> ranges = new HashSet<>();
        Set<String> members = new HashSet<>();
        for (Object entry : reply) {
            List<?> range = (List<?>) entry;
            List<String> holders = range.stream()
                    .skip(2)
                    .map(node -> addressOf((List<?>) node, asked))
                    .toList();
            ranges.add(new Range(((Long) range.get(0)).intValue(), ((Long) range.get(1)).intValue(), holders.get(0)));
            members.addAll(holders);
        }
        ranges.removeIf(range -> range.primary().equals(NOBODY));
        members.remove(NOBODY);
        return new View(asked, ranges, members);
    }

    private synchronized void accept(View view) {
        String[] next = allAt(NOBODY);
        view.ranges().forEach(range -> Arrays.fill(next, range.first(), range.last() + 1, range.primary()));
        accepted = view;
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

    private static String[] allAt(String owner) {
        String[] all = new String[SlotHash.SLOT_COUNT];
        Arrays.fill(all, owner);
        return all;
    }
}
