package dev.sluice.internal.reload;

import dev.sluice.internal.policy.load.LastGood;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.StoreException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Optional;
import java.util.zip.CRC32;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.json.JsonMapper;

/** The last good versions in the store, as one document of gzipped JSON. */
final class LastGoodStore {
    private static final Logger log = LoggerFactory.getLogger(LastGoodStore.class);
    private static final String NAME = "last-good";
    private static final Duration LIFETIME = Duration.ofDays(30);
    static final Duration TICK = Duration.ofMillis(500);
    private static final Duration WHEN_IN_NEED = Duration.ofSeconds(3);
    private static final Duration WHEN_ALL_IS_WELL = Duration.ofSeconds(30);
    private static final int MAX_SIZE = 256 * 1024 * 1024;

    private static final JsonMapper READER = new JsonMapper(JsonFactory.builder()
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxDocumentLength(MAX_SIZE).build())
            .build());

    private final KeyValueStore documents;
    private String writtenVersion = "";

    /** The checksum of the stored document, if this replica had nothing to add to it or to take from it. */
    private @Nullable Long agreed;

    private long lastCheck = System.nanoTime();
    private boolean failing;

    LastGoodStore(KeyValueStore documents) {
        this.documents = documents;
    }

    /** The stored versions; empty if there are none, or the store does not answer. */
    Optional<LastGood> tryToRead() {
        return documents
                .read(NAME)
                .onErrorComplete(StoreException.class)
                .blockOptional()
                .flatMap(LastGoodStore::decode);
    }

    /** Writes a new version at once, and now and then looks whether the store has lost it or knows better. */
    void keep(LivePolicy policy) {
        Duration pause = failing || policy.hasUngrantedFiles() ? WHEN_IN_NEED : WHEN_ALL_IS_WELL;
        boolean isDue = System.nanoTime() - lastCheck >= pause.toNanos()
                || (!failing && !policy.version().equals(writtenVersion));
        if (policy.current() == null || !isDue) {
            return;
        }
        try {
            exchange(policy);
            failing = false;
        } catch (StoreException e) {
            if (!failing) {
                log.info(
                        "The policy's last good versions cannot be shared ({}); they will be once the store answers",
                        e.getMessage());
            }
            failing = true;
        }
        lastCheck = System.nanoTime();
    }

    /**
     * Merges this replica's versions with the store's. It reads first, or a replica that has missed a version would
     * erase the only copy.
     */
    void exchange(LivePolicy policy) {
        Optional<byte[]> document = documents.read(NAME).blockOptional();
        Optional<Long> checksum = document.map(LastGoodStore::checksumOf);
        boolean isUnchanged = checksum.isPresent() && checksum.get().equals(agreed);
        if (isUnchanged && policy.version().equals(writtenVersion) && !policy.hasUngrantedFiles()) {
            return;
        }
        Optional<LastGood> stored = document.flatMap(LastGoodStore::decode);
        stored.ifPresent(policy::recall);
        String version = policy.version();
        LastGood own = policy.lastGood();
        if (!version.equals(writtenVersion) || stored.isEmpty() || own.knowsBetter(stored.get(), policy.held())) {
            documents
                    .write(NAME, encode(stored.map(own::updatedBy).orElse(own)), LIFETIME)
                    .block();
            writtenVersion = version;
            agreed = null;
        } else {
            agreed = checksum.orElseThrow();
        }
    }

    private static long checksumOf(byte[] document) {
        CRC32 checksum = new CRC32();
        checksum.update(document);
        return checksum.getValue();
    }

    private static byte[] encode(LastGood versions) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(bytes)) {
            JsonMapper.shared().writeValue(out, versions);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** Reads the document. One that cannot be read is as good as none, and is written anew. */
    private static Optional<LastGood> decode(byte[] document) {
        try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(document))) {
            return Optional.ofNullable(READER.readerFor(LastGood.class).readValue(in));
        } catch (IOException | JacksonException e) {
            log.warn("The last good versions in the store cannot be read, and are replaced");
            return Optional.empty();
        }
    }
}
