package dev.sluice.internal.store;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import reactor.core.publisher.Mono;

/** Documents in this process. None is dropped before its time, so whoever writes them bounds their size. */
public final class MemoryKeyValueStore implements AtomicKeyValueStore {
    private record Document(ByteBuffer content, Duration lifetime) {}

    private final Map<String, Document> documents = Caffeine.newBuilder()
            .expireAfter(Expiry.writing((String name, Document document) -> document.lifetime()))
            .executor(Runnable::run)
            .build()
            .asMap();

    @Override
    public Mono<byte[]> read(String name) {
        return Mono.fromSupplier(() -> documents.get(name))
                .map(document -> document.content().array());
    }

    @Override
    public Mono<Void> write(String name, byte[] content, Duration lifetime) {
        return Mono.fromRunnable(() -> documents.put(name, new Document(ByteBuffer.wrap(content), lifetime)));
    }

    @Override
    public Mono<Boolean> create(String name, byte[] content, Duration lifetime) {
        return Mono.fromSupplier(
                () -> documents.putIfAbsent(name, new Document(ByteBuffer.wrap(content), lifetime)) == null);
    }

    @Override
    public Mono<Void> delete(String name) {
        return Mono.fromRunnable(() -> documents.remove(name));
    }
}
