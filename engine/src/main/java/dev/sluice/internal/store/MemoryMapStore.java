package dev.sluice.internal.store;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Maps in this process. When they have too many entries, the maps that are used least often make room. */
public final class MemoryMapStore implements MapStore {

    private record Stored(Map<String, String> entries, Duration lifetime) {}

    private final Map<String, Stored> maps;

    public MemoryMapStore(long maxEntries) {
        this.maps = Caffeine.newBuilder()
                .maximumWeight(maxEntries)
                .weigher((String name, Stored map) -> map.entries().size())
                .expireAfter(Expiry.writing((String name, Stored map) -> map.lifetime()))
                .executor(Runnable::run)
                .build()
                .asMap();
    }

    @Override
    public Mono<Void> putAll(String map, Map<String, String> entries, Duration lifetime) {
        return Mono.fromRunnable(() -> change(map, lifetime, stored -> stored.putAll(entries)));
    }

    @Override
    public Mono<String> putIfAbsent(String map, String field, String value, Duration lifetime) {
        return Mono.fromSupplier(() -> change(map, lifetime, stored -> stored.putIfAbsent(field, value))
                .get(field));
    }

    @Override
    public Mono<Boolean> replace(String map, String field, String expected, @Nullable String value, Duration lifetime) {
        return Mono.fromSupplier(() -> {
            AtomicBoolean isReplaced = new AtomicBoolean();
            change(
                    map,
                    lifetime,
                    stored -> isReplaced.set(
                            value == null ? stored.remove(field, expected) : stored.replace(field, expected, value)));
            return isReplaced.get();
        });
    }

    @Override
    public Mono<String> get(String map, String field) {
        return Mono.fromSupplier(() -> maps.get(map))
                .mapNotNull(stored -> stored.entries().get(field));
    }

    @Override
    public Flux<Map.Entry<String, String>> entries(String map, int page) {
        return Mono.fromSupplier(() -> maps.get(map))
                .flatMapIterable(stored -> stored.entries().entrySet());
    }

    void clear() {
        maps.clear();
    }

    private Map<String, String> change(String map, Duration lifetime, Consumer<Map<String, String>> change) {
        return requireNonNull(maps.compute(map, (name, before) -> {
                    Map<String, String> entries = before == null ? new ConcurrentHashMap<>() : before.entries();
                    change.accept(entries);
                    return new Stored(entries, lifetime);
                }))
                .entries();
    }
}
