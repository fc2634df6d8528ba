package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.identity.KeyCache;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import tools.jackson.databind.json.JsonMapper;

/** Has every replica drop what the key service said of a tenant or a key. Each minute's requests are a map in the store. */
public final class Forgetting implements AutoCloseable {

    private static final Duration BETWEEN_READS = Duration.ofMillis(500);
    private static final Duration KEPT = Duration.ofHours(1);

    /** How long a request may take to reach the store, after which its minute is not read again. */
    private static final Duration MARGIN = Duration.ofSeconds(10);

    /**
     * What is to be forgotten.
     *
     * @param shared false if the store does not answer, so that only this replica has forgotten it
     */
    public record Forgotten(
            @Nullable String tenant,
            boolean shared,
            @Nullable String note) {}

    private record Request(
            @Nullable String tenant, @Nullable String keyHash) {}

    private final MapStore store;
    private final KeyCache cache;
    private final InstantSource clock;
    private final Disposable.Composite upkeep = Disposables.composite();
    private Set<String> done = Set.of();
    private Instant readAt;

    public Forgetting(MapStore store, KeyCache cache, InstantSource clock) {
        this.store = store;
        this.cache = cache;
        this.clock = clock;
        this.readAt = clock.instant();
    }

    public Forgetting start(BackgroundScheduler scheduler) {
        upkeep.add(scheduler.repeat("forgotten keys", BETWEEN_READS, this::read));
        return this;
    }

    Forgotten forget(Arguments arguments) {
        if (arguments.has("tenant") == arguments.has("key-hash")) {
            throw AdminException.wrongUsage("Say what to forget: either --tenant or --api-key");
        }
        Request request = arguments.has("tenant")
                ? new Request(arguments.require("tenant").toLowerCase(Locale.ROOT), null)
                : new Request(null, CallerArguments.keyHash(arguments));
        apply(List.of(request));
        try {
            store.putAll(
                            mapAt(clock.instant()),
                            Map.of(
                                    UUID.randomUUID().toString(),
                                    JsonMapper.shared().writeValueAsString(request)),
                            KEPT)
                    .block();
            return new Forgotten(request.tenant(), true, null);
        } catch (StoreException e) {
            return new Forgotten(
                    request.tenant(),
                    false,
                    "The store does not answer, so only one replica has heard. Run this again when it is back.");
        }
    }

    /** Reads each minute since the last time that the store answered. */
    private void read() {
        Instant now = clock.instant();
        Instant from =
                Collections.max(List.of(readAt, now.minus(KEPT))).minus(MARGIN).truncatedTo(ChronoUnit.MINUTES);
        try {
            Map<String, String> requests = requireNonNull(Flux.fromStream(
                            Stream.iterate(from, minute -> !minute.isAfter(now), minute -> minute.plusSeconds(60)))
                    .concatMap(minute -> store.entries(mapAt(minute)))
                    .collectMap(Map.Entry::getKey, Map.Entry::getValue)
                    .block());
            apply(requests.entrySet().stream()
                    .filter(request -> !done.contains(request.getKey()))
                    .map(request -> JsonMapper.shared().readValue(request.getValue(), Request.class))
                    .toList());
            done = requests.keySet();
            readAt = now;
        } catch (StoreException e) {
            // It is read again from the same minute.
        }
    }

    private void apply(List<Request> requests) {
        if (!requests.isEmpty()) {
            cache.forget(
                    requests.stream()
                            .map(Request::tenant)
                            .filter(Objects::nonNull)
                            .collect(Collectors.toSet()),
                    requests.stream()
                            .map(Request::keyHash)
                            .filter(Objects::nonNull)
                            .collect(Collectors.toSet()));
        }
    }

    private static String mapAt(Instant time) {
        return "forget:" + time.getEpochSecond() / 60;
    }

    @Override
    public void close() {
        upkeep.dispose();
    }
}
