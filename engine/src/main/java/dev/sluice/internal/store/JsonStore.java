package dev.sluice.internal.store;

import java.time.Duration;
import java.util.Optional;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/** Documents as JSON, for threads that may block. Its methods throw a {@link StoreException}. */
public record JsonStore(KeyValueStore documents) {
    /** Reads a document. It is empty also if it cannot be parsed, so that it is written anew. */
    public <T> Optional<T> read(String name, Class<T> type) {
        try {
            return documents
                    .read(name)
                    .blockOptional()
                    .map(json -> JsonMapper.shared().readValue(json, type));
        } catch (JacksonException garbled) {
            return Optional.empty();
        }
    }

    public void write(String name, Object value, Duration lifetime) {
        documents
                .write(name, JsonMapper.shared().writeValueAsBytes(value), lifetime)
                .block();
    }
}
