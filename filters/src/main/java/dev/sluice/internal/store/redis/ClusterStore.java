package dev.sluice.internal.store.redis;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.BackgroundScheduler;
import io.lettuce.core.cluster.SlotHash;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.SslBundle;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.retry.Retry;

/**
 * Counters in a Redis Cluster. It routes by itself, over a {@link RedisLink} to each primary, so that each connection
 * is replaced and each call is sent at most once just as with a single server.
 */
final class ClusterStore implements SharedStore {

    private static final Pattern MOVED = Pattern.compile("\\bMOVED (\\d+) (\\S+)");

    /**
     * The errors of a slot that has moved, after which the script has not run. A slot that is on its way is waited for,
     * as its keys may be on both nodes.
     */
    private static final Pattern REDIRECTED = Pattern.compile("\\b(MOVED|ASK|TRYAGAIN) ");

    private static final Retry UNTIL_SETTLED = Retry.fixedDelay(500, Duration.ofMillis(5))
            .filter(error ->
                    REDIRECTED.matcher(String.valueOf(error.getMessage())).find())
            .onRetryExhaustedThrow((spec, signal) -> signal.failure());

    private final RedisSettings settings;
    private final Script script;
    private final RedisClients clients;
    private final ClusterMap map;
    private final Map<String, Primary> primaries = new ConcurrentHashMap<>();

    ClusterStore(RedisSettings settings, @Nullable SslBundle tls, Script script) {
        settings.cluster().nodes().forEach(settings::node);
        this.settings = settings;
        this.script = script;
        this.clients = new RedisClients(settings.connectTimeout(), tls);
        this.map = new ClusterMap(settings.cluster().nodes(), node -> clients.link(settings.node(node)));
    }

    @Override
    public void start(BackgroundScheduler scheduler) {
        map.start(scheduler, settings.connectTimeout());
    }

    /** A counter's hash slot. The key's prefix makes no difference, since only the braces of a counter's id are hashed. */
    @Override
    public int slotOf(Counter counter) {
        return SlotHash.getSlot(counter.id());
    }

    @Override
    public Shard shardOf(int slot) {
        return primaryAt(map.ownerOf(slot));
    }

    /** The primaries. It also lets go of the nodes that hold no slots any more. */
    @Override
    public Set<Shard> shards() {
        Set<String> current = map.primaries();
        primaries.values().stream()
                .filter(primary -> !current.contains(primary.address))
                .toList()
                .forEach(Primary::retire);
        return current.stream().map(this::primaryAt).collect(Collectors.toUnmodifiableSet());
    }

    @Override
    public KeyValueStore documents() {
        return new RedisKeyValueStore(script.prefix(), key -> {
            RedisLink link = primaryAt(map.ownerOf(SlotHash.getSlot(key))).forDocuments;
            if (link == null) {
                throw map.whyUnknown();
            }
            return link;
        });
    }

    @Override
    public Scheduler replyThread() {
        return clients.replyThread();
    }

    @Override
    public void close() {
        map.close();
        clients.close();
    }

    private Primary primaryAt(String address) {
        Primary known = primaries.get(address);
        return known != null ? known : primaries.computeIfAbsent(address, Primary::new);
    }

    private Mono<List<StoreResult>> runInSlot(int slot, List<Operation> operations) {
        return Mono.defer(() -> primaryAt(map.ownerOf(slot)).call(operations)).retryWhen(UNTIL_SETTLED);
    }

    private final class Primary implements Shard {

        private final String address;
        private final @Nullable RedisLink link;
        private final @Nullable RedisLink forDocuments;

        Primary(String address) {
            this.address = address;
            this.link = address.equals(ClusterMap.NOBODY) ? null : clients.link(settings.node(address));
            this.forDocuments = link == null ? null : clients.link(settings.node(address));
        }

        /** Runs a batch. A script can touch one slot only, so a batch becomes one call for each, all sent at once. */
        @Override
        public Mono<List<StoreResult>> run(List<Operation> operations) {
            Map<Integer, List<Integer>> bySlot = IntStream.range(0, operations.size())
                    .boxed()
                    .collect(Collectors.groupingBy(
                            i -> slotOf(operations.get(i).charges().get(0).counter())));
            StoreResult[] results = new StoreResult[operations.size()];
            AtomicReference<@Nullable StoreException> failure = new AtomicReference<>();
            return Flux.fromIterable(bySlot.entrySet())
                    .flatMap(
                            slot -> runInSlot(
                                            slot.getKey(),
                                            slot.getValue().stream()
                                                    .map(operations::get)
                                                    .toList())
                                    .doOnNext(answers -> IntStream.range(0, answers.size())
                                            .forEach(
                                                    i -> results[slot.getValue().get(i)] = answers.get(i)))
                                    .doOnError(
                                            StoreException.class,
                                            error -> failure.set(error.with(error.mayHaveRun()
                                                    || (failure.get() != null
                                                            && requireNonNull(failure.get())
                                                                    .mayHaveRun()))))
                                    .onErrorComplete(StoreException.class),
                            bySlot.size())
                    .then(Mono.defer(() -> {
                        StoreException error = failure.get();
                        return error == null
                                ? Mono.just(List.of(results))
                                : Mono.error(error.with(
                                        error.mayHaveRun() || Stream.of(results).anyMatch(Objects::nonNull)));
                    }));
        }

        Mono<List<StoreResult>> call(List<Operation> operations) {
            return link == null
                    ? Mono.error(map.whyUnknown())
                    : script.run(operations, link).doOnError(error -> {
                        Matcher moved = MOVED.matcher(String.valueOf(error.getMessage()));
                        if (moved.find()) {
                            map.moved(Integer.parseInt(moved.group(1)), ClusterMap.onHostOf(address, moved.group(2)));
                        }
                    });
        }

        /** The first 110,000 numbers hash to every slot. */
        @Override
        public Counter probe() {
            return IntStream.range(0, 110_000)
                    .mapToObj(tag -> new Counter("{" + tag + "}probe", false))
                    .filter(counter -> map.ownerOf(slotOf(counter)).equals(address))
                    .findFirst()
                    .orElse(new Counter("{0}probe", false));
        }

        void retire() {
            primaries.remove(address);
            Stream.of(link, forDocuments).filter(Objects::nonNull).forEach(RedisLink::close);
        }

        @Override
        public String toString() {
            return link == null ? "Redis Cluster" : link.toString();
        }
    }
}
