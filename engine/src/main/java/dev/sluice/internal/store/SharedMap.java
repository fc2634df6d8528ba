package dev.sluice.internal.store;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import tools.jackson.databind.json.JsonMapper;

/**
 * A map that replicas share, whose entries expire. Each minute's writes go to a map of their own in the store, which expires
 * as a whole. Of a field that was written more than once, the latest value counts. The methods block, and throw a
 * {@link StoreException}.
 */
public record SharedMap<T>(MapStore store, String name, Class<T> type, Duration kept, InstantSource clock) {

    public void put(String field, T value) {
        store.putAll(mapAt(clock.instant()), Map.of(field, JsonMapper.shared().writeValueAsString(value)), kept)
                .block();
    }

    /** The entries that were written in this minute or later. */
    public Map<String, T> since(Instant time) {
        Instant now = clock.instant();
        Instant from = Collections.max(List.of(time, now.minus(kept))).truncatedTo(ChronoUnit.MINUTES);
        return requireNonNull(Flux.fromStream(
                        Stream.iterate(from, minute -> !minute.isAfter(now), minute -> minute.plusSeconds(60)))
                .concatMap(minute -> store.entries(mapAt(minute)))
                .collectMap(Map.Entry::getKey, entry -> JsonMapper.shared().readValue(entry.getValue(), type))
                .block());
    }

    private String mapAt(Instant time) {
        return name + ":" + time.getEpochSecond() / 60;
    }
}
