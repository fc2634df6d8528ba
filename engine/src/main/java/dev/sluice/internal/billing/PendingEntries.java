package dev.sluice.internal.billing;

import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import tools.jackson.databind.json.JsonMapper;

/** Entries on their way to the store's maps. Requests add to them without waiting, and a background task writes them. */
final class PendingEntries {

    private static final int MAX_ENTRIES = 100_000;
    private static final int AT_ONCE = 16;

    private record Place(String map, String field) {}

    private final Map<Place, Object> values = new ConcurrentHashMap<>();
    private final MapStore store;
    private final Duration lifetime;

    PendingEntries(MapStore store, Duration lifetime) {
        this.store = store;
        this.lifetime = lifetime;
    }

    /** Takes a value that is to be stored as JSON. False if there is no room. */
    boolean add(String map, String field, Object value) {
        if (values.size() >= MAX_ENTRIES) {
            return false;
        }
        values.put(new Place(map, field), value);
        return true;
    }

    /** Blocks to write them. It throws a {@link StoreException}, and keeps what it could not write. */
    synchronized void write() {
        Map<String, Map<String, Object>> byMap = new HashMap<>();
        values.forEach((place, value) ->
                byMap.computeIfAbsent(place.map(), unused -> new HashMap<>()).put(place.field(), value));
        AtomicReference<@Nullable StoreException> failure = new AtomicReference<>();
        Flux.fromIterable(byMap.entrySet())
                .takeWhile(map -> failure.get() == null)
                .flatMap(
                        map -> store.putAll(
                                        map.getKey(),
                                        map.getValue().entrySet().stream()
                                                .collect(Collectors.toMap(
                                                        Map.Entry::getKey,
                                                        entry -> JsonMapper.shared()
                                                                .writeValueAsString(entry.getValue()))),
                                        lifetime)
                                .doOnSuccess(done -> map.getValue()
                                        .forEach(
                                                (field, value) -> values.remove(new Place(map.getKey(), field), value)))
                                .doOnError(StoreException.class, failure::set)
                                .onErrorComplete(StoreException.class),
                        AT_ONCE)
                .blockLast();
        StoreException first = failure.get();
        if (first != null) {
            throw first;
        }
    }
}
