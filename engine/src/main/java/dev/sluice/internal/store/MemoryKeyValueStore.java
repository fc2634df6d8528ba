package dev.sluice.internal.store;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import java.time.Duration;
import java.util.Map;
import reactor.core.publisher.Mono;

/** Documents in this process. None is dropped before its time, so whoever writes them bounds their size. */
public final class MemoryKeyValueStore implements AtomicKeyValueStore {
    @SuppressWarnings("ArrayRecordComponent") // It is never compared, and there may be a million.
    private record Document(byte[] content, long nanos) {}

    private final Map<String, Document> documents = Caffeine.newBuilder()
            .expireAfter(Expiry.writing((String name, Document document) -> Duration.ofNanos(document.nanos())))
            .executor(Runnable::run)
            .build()
            .asMap();

    @Override
    public Mono<byte[]> read(String name) {
        return Mono.fromSupplier(() -> documents.get(name)).map(document -> document.content());
    }

    @Override
    public Mono<Void> write(String name, byte[] content, Duration lifetime) {
        return Mono.fromRunnable(() -> documents.put(name, new Document(content, lifetime.toNanos())));
    }

    @Override
    public Mono<Boolean> create(String name, byte[] content, Duration lifetime) {
        return Mono.fromSupplier(() -> documents.putIfAbsent(name, new Document(content, lifetime.toNanos())) == null);
    }

    @Override
    public Mono<Void> delete(String name) {
        return Mono.fromRunnable(() -> documents.remove(name));
    }

    void clear() {
        documents.clear();
    }
}
