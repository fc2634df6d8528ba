package dev.sluice.internal.store.sql;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.CounterCodec;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Receipt;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.SharedStore.Shard;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.store.sql.CounterTable.Row;
import dev.sluice.internal.store.sql.CounterTable.Write;
import dev.sluice.internal.time.BackgroundScheduler;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactoryOptions;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.retry.Retry;

/** Counters in MySQL or MariaDB, on the database's clock. A whole batch of operations is one transaction. */
public final class SqlStore implements SharedStore, SharedStore.Shard, KeyValueStore {
    static final String FORMAT_VERSION = "1:";
    private static final Duration SWEEP_INTERVAL = Duration.ofMinutes(1);
    private static final Duration DEADLINE = Duration.ofSeconds(5);

    /**
     * Repeats a transaction after a deadlock. Locks are taken in order, but InnoDB can still deadlock around a row that
     * is being removed. It has then rolled back.
     */
    private static final Retry AFTER_A_DEADLOCK = Retry.max(3)
            .filter(error -> Sql.codeOf(error) == Sql.DEADLOCK)
            .onRetryExhaustedThrow((spec, signal) -> signal.failure());

    private final String name;
    private final Connections connections;
    private final CounterTable table;

    SqlStore(SqlSettings settings, CounterTable table, Duration patience) {
        ConnectionFactoryOptions options = settings.options();
        this.name = "the database " + options.getValue(ConnectionFactoryOptions.DATABASE) + " at "
                + options.getValue(ConnectionFactoryOptions.HOST);
        this.connections = new Connections(options, patience);
        this.table = table;
    }

    /** Whether or not the database is up. Throws an {@link IllegalArgumentException} if the settings name none. */
    public static SharedStore open(SqlSettings settings) {
        return new SqlStore(settings, new CounterTable(CounterTable.DATABASE_CLOCK), DEADLINE);
    }

    @Override
    public void start(BackgroundScheduler scheduler) {
        scheduler.repeat(
                "expired rows", SWEEP_INTERVAL, () -> sweep().onErrorComplete().block());
    }

    @Override
    public Mono<List<StoreResult>> run(List<Operation> operations, @Nullable Receipt receipt) {
        Map<String, Charge> charges = new HashMap<>();
        operations.stream()
                .flatMap(operation -> operation.charges().stream())
                .flatMap(charge ->
                        charge.limit().holdsReserves() ? Stream.of(charge, charge.reserves()) : Stream.of(charge))
                .forEach(charge -> charges.putIfAbsent(idOf(charge.counter()), charge));
        List.copyOf(charges.values()).stream()
                .filter(charge -> charge.quota().isMonthly())
                .map(charge -> new Charge(charge.limit(), charge.counter().ownersMonth(), 0))
                .forEach(month -> charges.putIfAbsent(idOf(month.counter()), month));
        // A ledger changes only with its counter, so the counter's lock covers it.
        SortedSet<String> ids = new TreeSet<>(charges.keySet());
        operations.stream()
                .flatMap(operation -> operation.charges().stream())
                .filter(Charge::hasLedger)
                .forEach(charge -> charges.put(idOf(charge.counter().ledger()), charge));
        if (receipt != null) {
            ids.add(idOf(receipt));
        }
        AtomicBoolean committing = new AtomicBoolean();
        // The time is read once the locks are held, so no counter sees it run backwards.
        return withTable(connection -> Mono.from(connection.beginTransaction())
                        .then(table.lock(connection, ids))
                        .then(table.read(connection, charges.keySet()).collectList())
                        .flatMap(rows -> decide(connection, operations, receipt, charges, rows))
                        .delayUntil(results -> Mono.fromRunnable(() -> committing.set(true))
                                .then(Mono.defer(() -> Mono.from(connection.commitTransaction())))))
                .onErrorMap(error -> Sql.explain(error, committing.get()));
    }

    private Mono<List<StoreResult>> decide(
            Connection connection,
            List<Operation> operations,
            @Nullable Receipt receipt,
            Map<String, Charge> charges,
            List<Row> rows) {
        long now = rows.get(0).now();
        Map<Counter, CounterState> before = new HashMap<>();
        Map<Counter, Ledger> ledgersBefore = new HashMap<>();
        for (Row row : rows) {
            Charge charge = requireNonNull(charges.get(row.id()));
            if (!row.id().equals(idOf(charge.counter()))) {
                ledgersBefore.put(charge.counter(), Ledger.of(row.state()));
            } else if (row.state().hasRemaining()) {
                before.put(charge.counter(), CounterCodec.read(row.state().array(), charge.quota(), now));
            }
        }
        Map<Counter, CounterState> after = new HashMap<>(before);
        Map<Counter, Ledger> ledgers = new HashMap<>(ledgersBefore);
        MemoryStore counters = new MemoryStore(after, ledgers, () -> now);
        List<StoreResult> results = operations.stream().map(counters::runNow).toList();

        SortedMap<String, Write> changed = new TreeMap<>();
        after.forEach((counter, state) -> {
            if (!state.equals(before.get(counter))) {
                changed.put(idOf(counter), new Write(ByteBuffer.wrap(CounterCodec.of(state)), state.lifetime()));
            }
        });
        ledgers.forEach((counter, ledger) -> {
            if (!ledger.equals(ledgersBefore.get(counter))) {
                changed.put(
                        idOf(counter.ledger()),
                        new Write(ByteBuffer.wrap(ledger.toBytes()), TimeUnit.MICROSECONDS.convert(ledger.lifetime())));
            }
        });
        if (receipt != null) {
            changed.put(
                    idOf(receipt),
                    new Write(
                            ByteBuffer.wrap(receipt.contentFor(results)),
                            TimeUnit.MICROSECONDS.convert(Receipt.LIFETIME)));
        }
        return table.write(connection, changed).thenReturn(results);
    }

    /** A transaction that may still commit holds the receipt's lock, so waiting for that lock is the fence. */
    @Override
    public Mono<Receipt.Outcome> fence(Receipt receipt) {
        SortedSet<String> id = new TreeSet<>(Set.of(idOf(receipt)));
        return inTime(connection -> table.lock(connection, id)
                        .then(table.read(connection, id).singleOrEmpty()))
                .mapNotNull(row -> receipt.outcomeIn(row.state().array()));
    }

    @Override
    public Mono<byte[]> read(String document) {
        return inTime(connection -> table.read(connection, List.of(FORMAT_VERSION + document))
                        .singleOrEmpty())
                .filter(row -> row.expires() > row.now())
                .map(row -> row.state().array());
    }

    @Override
    public Mono<Void> write(String document, byte[] content, Duration lifetime) {
        return inTime(connection -> table.write(
                connection,
                new TreeMap<>(Map.of(
                        FORMAT_VERSION + document,
                        new Write(ByteBuffer.wrap(content), TimeUnit.MICROSECONDS.convert(lifetime))))));
    }

    Mono<Void> sweep() {
        return Mono.just("")
                .expand(after -> inTime(connection -> table.sweep(connection, after)))
                .then();
    }

    /** Only its deadline cancels the work, since that gives up a connection. */
    <T> Mono<T> inTime(Function<Connection, Mono<T>> work) {
        Mono<T> call = withTable(work)
                .timeout(DEADLINE, Mono.error(() -> StoreException.timeout(DEADLINE)))
                .onErrorMap(error -> Sql.explain(error, true));
        return Mono.defer(call::cache);
    }

    /**
     * Does work that needs the table. The table is made only when it is missed, so that a user without that right can
     * use one made for it.
     */
    private <T> Mono<T> withTable(Function<Connection, Mono<T>> work) {
        Mono<T> attempt = connections.use(work).retryWhen(AFTER_A_DEADLOCK);
        return attempt.onErrorResume(
                error -> Sql.codeOf(error) == Sql.NO_SUCH_TABLE,
                error -> connections.use(table::create).then(attempt));
    }

    private static String idOf(Counter counter) {
        return FORMAT_VERSION + counter.id();
    }

    private static String idOf(Receipt receipt) {
        return FORMAT_VERSION + receipt.name();
    }

    @Override
    public List<Counter> probe() {
        return List.of(new Counter("probe", null));
    }

    @Override
    public int slotOf(Counter counter) {
        return 0;
    }

    @Override
    public String tagOf(int slot) {
        return "";
    }

    @Override
    public Shard shardOf(int slot) {
        return this;
    }

    @Override
    public Set<Shard> shards() {
        return Set.of(this);
    }

    @Override
    public KeyValueStore documents() {
        return this;
    }

    @Override
    public MapStore maps() {
        return new SqlMapStore(this, table);
    }

    @Override
    public Scheduler replyThread() {
        return connections.thread();
    }

    @Override
    public void close() {
        connections.close();
    }

    @Override
    public String toString() {
        return name;
    }
}
