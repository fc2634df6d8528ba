package dev.sluice.internal.billing;

import dev.sluice.internal.store.KeyValueStore;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/**
 * The keys that format version 1 kept for billing, by which the usage of a tenant is found that was deleted before the
 * {@link TenantDirectory} saw it.
 */
final class FormerKeys {
    record Seen(String tenant, String key, String plan) {}

    record Index(List<Seen> keys) {}

    private FormerKeys() {}

    /** The keys, by tenant. It fails if the store does. */
    static Mono<Map<String, List<Seen>>> read(KeyValueStore documents, Scheduler worker) {
        return documents
                .read("keys")
                .publishOn(worker)
                .flatMapIterable(
                        json -> JsonMapper.shared().readValue(json, Index.class).keys())
                .onErrorComplete(JacksonException.class)
                .collect(Collectors.groupingBy(Seen::tenant));
    }
}
