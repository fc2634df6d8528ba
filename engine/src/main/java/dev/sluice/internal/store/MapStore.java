package dev.sluice.internal.store;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Named maps that replicas add to at the same time, beside the counters. Fields are ASCII of up to 100 characters. An entry
 * is kept for at least its lifetime. Each call has a deadline, and fails with a {@link StoreException}.
 */
public interface MapStore {

    int PAGE = 500;

    Mono<Void> putAll(String map, Map<String, String> entries, Duration lifetime);

    /** Gives the value that the field has afterwards, which is another's if that came first. */
    Mono<String> putIfAbsent(String map, String field, String value, Duration lifetime);

    /** Replaces a field's value if it is the expected one, or with null removes it. False if it has another value or none. */
    Mono<Boolean> replace(String map, String field, String expected, @Nullable String value, Duration lifetime);

    Mono<String> get(String map, String field);

    /** The entries, which are read a page at a time. One may come twice. */
    default Flux<Map.Entry<String, String>> entries(String map) {
        return entries(map, PAGE);
    }

    /** The same with about so many in a page, for large values. */
    Flux<Map.Entry<String, String>> entries(String map, int page);
}
