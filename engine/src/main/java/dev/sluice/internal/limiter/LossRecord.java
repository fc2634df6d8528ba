package dev.sluice.internal.limiter;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;

/** The losses that replicas have found, kept in the store until they are acknowledged. Its results fail if the store does. */
final class LossRecord {
    private static final Logger log = LoggerFactory.getLogger(LossRecord.class);
    private static final String MAP = "losses";
    private static final String ACKNOWLEDGED = "acknowledged";
    private static final Duration KEPT = Duration.ofDays(800);

    private final MapStore store;
    private final TimeSource clock;
    private final AtomicReference<@Nullable DataLoss> unwritten = new AtomicReference<>();
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private volatile boolean isOpen;

    LossRecord(MapStore store, TimeSource clock, MeterRegistry meters) {
        this.store = store;
        this.clock = clock;
        Gauge.builder("sluice.store.data.lost", () -> isOpen || !isWritten() ? 1 : 0)
                .register(meters);
    }

    void whenFound(Runnable listener) {
        listeners.add(listener);
    }

    /** Notes a loss since this time. It is written with the next read. */
    void found(long after) {
        DataLoss loss = new DataLoss(TimeSource.instantOf(after), clock.now());
        if (unwritten.getAndUpdate(earlier -> earlier == null ? loss : earlier.and(loss)) == null) {
            log.error("{}", loss.inWords());
        }
    }

    boolean isWritten() {
        return unwritten.get() == null;
    }

    /** The losses that have not been acknowledged, as one; empty if there is none. */
    Mono<DataLoss> read() {
        return write().then(store.entries(MAP).collectMap(Map.Entry::getKey, entry -> Instant.parse(entry.getValue())))
                .flatMap(entries -> {
                    Instant acknowledged = requireNonNullElse(entries.remove(ACKNOWLEDGED), Instant.MIN);
                    return Mono.justOrEmpty(entries.entrySet().stream()
                            .map(entry -> new DataLoss(Instant.parse(entry.getKey()), entry.getValue()))
                            .filter(loss -> loss.after().isAfter(acknowledged))
                            .reduce(DataLoss::and));
                })
                .doOnSuccess(loss -> isOpen = loss != null);
    }

    /** Covers each loss that may have begun by now, also one that another replica has yet to notice. */
    Mono<Void> acknowledge() {
        return write().then(Mono.defer(
                        () -> store.putAll(MAP, Map.of(ACKNOWLEDGED, clock.now().toString()), KEPT)))
                .doOnSuccess(done -> isOpen = false);
    }

    private Mono<Void> write() {
        return Mono.fromSupplier(unwritten::get)
                .flatMap(loss -> store.putAll(
                                MAP,
                                Stream.of(loss.after(), loss.lastAfter())
                                        .distinct()
                                        .collect(Collectors.toMap(
                                                Instant::toString,
                                                after -> loss.before().toString())),
                                KEPT)
                        .doOnSuccess(done -> {
                            isOpen = true;
                            unwritten.compareAndSet(loss, null);
                            listeners.forEach(Runnable::run);
                        }));
    }
}
