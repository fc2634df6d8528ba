package dev.sluice.internal.billing;

import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import tools.jackson.databind.json.JsonMapper;

/** Entries on their way to the store's maps. Requests add to them without waiting, and a background task writes them. */
final class PendingEntries {
    static final int PAGE = 500;
    private static final int AT_ONCE = 16;

    /** A value that is to be stored as JSON. */
    record Entry(StoredMap map, String field, Object value) {}

    record StoredMap(String name, Duration lifetime) {}

    /** Something to write. Its entries are made only then, which keeps it small while the store is down. */
    interface Source {
        Stream<Entry> entries();
    }

    private final Map<Object, Source> sources = new ConcurrentHashMap<>();
    private final MapStore store;

    private final int maxSources;
    private final Scheduler worker;

    PendingEntries(MapStore store, int maxSources, Scheduler worker) {
        this.store = store;

        this.maxSources = maxSources;
        this.worker = worker;
    }

    /** Adds a source in place of any with the same key. False if there is no room. */
    boolean add(Object key, Source source) {
        return (sources.size() < maxSources
                        ? sources.compute(key, (same, earlier) -> source)
                        : sources.replace(key, source))
                != null;
    }

    /** Writes them. It fails if the store does, and keeps what it could not write. */
    Mono<Void> write() {
        return Flux.fromIterable(sources.entrySet())
                .map(source -> Map.entry(source.getKey(), source.getValue()))
                .buffer(PAGE)
                .concatMap(
                        page -> write(page.stream()
                                        .flatMap(source -> source.getValue().entries()))
                                .doOnSuccess(done ->
                                        page.forEach(source -> sources.remove(source.getKey(), source.getValue()))),
                        0)
                .then();
    }

    Mono<Void> write(Stream<Entry> entries) {
        Map<StoredMap, Map<String, String>> byMap = new LinkedHashMap<>();
        entries.forEach(entry -> byMap.computeIfAbsent(entry.map(), unused -> new HashMap<>())
                .put(entry.field(), JsonMapper.shared().writeValueAsString(entry.value())));
        // A call that is cancelled gives up its connection, so the others go on after a failure.
        AtomicBoolean isFailing = new AtomicBoolean();
        return Flux.fromIterable(byMap.entrySet())
                .takeWhile(map -> !isFailing.get())
                .flatMapDelayError(
                        map -> store.putAll(
                                        map.getKey().name(),
                                        map.getValue(),
                                        map.getKey().lifetime())
                                .doOnError(error -> isFailing.set(true)),
                        AT_ONCE,
                        1)
                .onErrorMap(StoreException::first)
                .then()
                .publishOn(worker);
    }
}
