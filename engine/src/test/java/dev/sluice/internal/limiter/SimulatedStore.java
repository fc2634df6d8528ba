package dev.sluice.internal.limiter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.MemoryKeyValueStore;
import dev.sluice.internal.store.MemoryMapStore;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Receipt;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.VirtualLoop;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Signal;
import reactor.core.scheduler.Scheduler;

/** A store of two shards, and the links from replicas to it, which delay, drop and cut calls and replies. */
final class SimulatedStore {

    /** What a link does to the calls that are made meanwhile. */
    enum Fault {
        NONE,
        /** The connection is refused, so nothing runs. */
        REFUSED,
        SLOW,
        /** Calls arrive seconds late or never, and no reply comes. */
        SILENT,
        /** Now and then a reply is lost. */
        LOSSY,
        /** Now and then the connection breaks, before or after the call has run, or a slot is moving. */
        CUT
    }

    private static final byte[] FENCED = new byte[0];
    private static final Duration CROSS_SLOT_PAUSE = Duration.ofSeconds(2);

    private final VirtualLoop loop;
    private final Random random;
    private final MemoryStore counters;
    private final Map<Counter, CounterState> states = new HashMap<>();
    private final Map<Counter, Ledger> ledgers = new HashMap<>();
    private final MapStore[] maps = {new MemoryMapStore(100_000), new MemoryMapStore(100_000)};
    private final Map<String, byte[]> receipts = new HashMap<>();
    private final int slots;
    boolean dropsReceipts;
    long calls;
    long crossSlotCalls;

    SimulatedStore(VirtualLoop loop, Random random) {
        this(loop, random, 0);
    }

    /** Under an odd seed, a shard has several slots. */
    SimulatedStore(VirtualLoop loop, Random random, long seed) {
        this.slots = seed % 2 == 0 ? 2 : 8;
        this.loop = loop;
        this.random = random;
        this.counters = new MemoryStore(states, ledgers, loop::micros);
    }

    /** Takes all data from a shard. */
    void wipe(int shard) {
        Stream.of(states, ledgers).forEach(all -> all.keySet().removeIf(counter -> shardOf(counter) == shard));
        receipts.keySet().removeIf(name -> shardOf(name) == shard);
        maps[shard] = new MemoryMapStore(100_000);
    }

    private static int shardOf(Counter counter) {
        return counter.id().charAt(1) % 2;
    }

    private static int shardOf(String name) {
        return name.charAt(0) % 2;
    }

    long used(Charge charge) {
        return counters.runNow(new Operation.Inspect(charge, false)).used();
    }

    private List<StoreResult> execute(List<Operation> operations, Receipt receipt) {
        calls++;
        if (receipt != null && Arrays.equals(receipts.get(receipt.name()), FENCED)) {
            throw new StoreException(Reason.ERROR, "fenced", false);
        }
        List<StoreResult> results = operations.stream().map(counters::runNow).toList();
        if (receipt != null && !dropsReceipts) {
            receipts.put(receipt.name(), receipt.contentFor(results));
        }
        return results;
    }

    private Receipt.Outcome fence(Receipt receipt) {
        Receipt.Outcome outcome = receipt.outcomeIn(receipts.getOrDefault(receipt.name(), FENCED));
        if (outcome == null) {
            receipts.put(receipt.name(), FENCED);
        }
        return outcome;
    }

    /** One replica's way to the store. */
    final class Link implements SharedStore {
        final Fault[] faults = {Fault.NONE, Fault.NONE};
        private final List<Shard> shards = List.of(new Node(0), new Node(1));

        private <T> Mono<T> call(int shard, Supplier<T> command) {
            return Mono.create(sink -> {
                Fault fault = faults[shard];
                boolean strikes = random.nextInt(4) == 0;
                boolean breaksEarly = fault == Fault.CUT && strikes && random.nextBoolean();
                if (fault == Fault.REFUSED || breaksEarly) {
                    StoreException failure = breaksEarly && slots > 2 && random.nextBoolean()
                            ? new StoreException(Reason.MOVING, "moving", false)
                            : new StoreException(Reason.CONNECTION, "cut", breaksEarly);
                    loop.after(delay(Fault.NONE), () -> sink.error(failure));
                } else if (fault != Fault.SILENT || !strikes) {
                    loop.after(
                            delay(fault),
                            () -> Mono.fromSupplier(command).materialize().subscribe(reply -> {
                                if (fault != Fault.SILENT && !(fault == Fault.LOSSY && strikes)) {
                                    loop.after(delay(fault), () -> deliver(reply, fault == Fault.CUT && strikes, sink));
                                }
                            }));
                }
            });
        }

        private <T> void deliver(Signal<T> reply, boolean isCut, MonoSink<T> sink) {
            if (isCut || reply.isOnError()) {
                sink.error(isCut ? new StoreException(Reason.CONNECTION, "cut", true) : reply.getThrowable());
            } else {
                sink.success(reply.get());
            }
        }

        private Duration delay(Fault fault) {
            int maxMicros = fault == Fault.SILENT ? 8_000_000 : fault == Fault.SLOW ? 200_000 : 1000;
            return Duration.of(1 + random.nextInt(maxMicros), ChronoUnit.MICROS);
        }

        @Override
        public int slotOf(Counter counter) {
            return counter.id().charAt(1) % slots;
        }

        @Override
        public String tagOf(int slot) {
            return "" + slot;
        }

        @Override
        public Shard shardOf(int slot) {
            return shards.get(slot % 2);
        }

        @Override
        public Set<Shard> shards() {
            return new LinkedHashSet<>(shards);
        }

        @Override
        public Mono<Receipt.Outcome> fence(Receipt receipt) {
            return inTime(receipt.name(), () -> SimulatedStore.this.fence(receipt));
        }

        private <T> Mono<T> inTime(String name, Supplier<T> command) {
            return call(SimulatedStore.shardOf(name), command)
                    .timeout(Duration.ofSeconds(3), Mono.error(StoreException.timeout(Duration.ofSeconds(3))), loop);
        }

        @Override
        public KeyValueStore documents() {
            return new MemoryKeyValueStore();
        }

        @Override
        public MapStore maps() {
            return new Maps();
        }

        @Override
        public Scheduler replyThread() {
            return loop;
        }

        @Override
        public void close() {}

        private final class Maps implements MapStore {
            private <T> Mono<T> on(String map, Function<MapStore, Mono<T>> command) {
                return inTime(
                        map,
                        () -> command.apply(maps[SimulatedStore.shardOf(map)]).block());
            }

            @Override
            public Mono<Void> putAll(String map, Map<String, String> entries, Duration lifetime) {
                return on(map, store -> store.putAll(map, entries, lifetime));
            }

            @Override
            public Mono<String> putIfAbsent(String map, String field, String value, Duration lifetime) {
                return on(map, store -> store.putIfAbsent(map, field, value, lifetime));
            }

            @Override
            public Mono<Boolean> replace(String map, String field, String expected, String value, Duration lifetime) {
                return on(map, store -> store.replace(map, field, expected, value, lifetime));
            }

            @Override
            public Mono<String> get(String map, String field) {
                return on(map, store -> store.get(map, field));
            }

            @Override
            public Flux<Map.Entry<String, String>> entries(String map, int page) {
                return on(map, store -> store.entries(map).collectList()).flatMapIterable(entries -> entries);
            }
        }

        /** Its hash is its number, so that maps of shards have the same order in every run. */
        private final class Node implements Shard {
            private final int number;
            private long noCrossSlotUntil;

            Node(int number) {
                this.number = number;
            }

            @Override
            public Mono<List<StoreResult>> run(List<Operation> operations, Receipt receipt) {
                assertThat(operations.stream()
                                .flatMap(operation -> operation.charges().stream())
                                .map(charge -> slotOf(charge.counter()))
                                .distinct())
                        .as("slots of a call")
                        .hasSize(1);
                return send(operations, receipt);
            }

            @Override
            public WithReceipts crossSlot() {
                return loop.micros() < noCrossSlotUntil
                        ? null
                        : (operations, receipt) -> send(operations, receipt).doFirst(() -> crossSlotCalls++);
            }

            private Mono<List<StoreResult>> send(List<Operation> operations, Receipt receipt) {
                return call(number, () -> execute(operations, receipt))
                        .doOnError(error -> noCrossSlotUntil = loop.micros() + CROSS_SLOT_PAUSE.toNanos() / 1000);
            }

            @Override
            public List<Counter> probe() {
                return List.of(new Counter("{" + number + "}probe", null));
            }

            @Override
            public boolean equals(Object other) {
                return this == other;
            }

            @Override
            public int hashCode() {
                return number;
            }
        }
    }
}
