package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.store.JsonStore;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.InstantSource;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;

/**
 * Remembers tenants and key ids for two months. Counters are named by digests, so those of a deleted one could not be
 * found to bill.
 */
public final class FormerKeys implements AutoCloseable {
    private static final String NAME = "keys";
    private static final Duration KEPT = Duration.ofDays(63);
    private static final Duration TICK = Duration.ofSeconds(1);
    private static final Duration BETWEEN_CHECKS = Duration.ofMinutes(10);

    /** A key, and the latest month in which the policy had it. */
    record Seen(String tenant, String key, String plan, YearMonth month) {}

    record Index(List<Seen> keys) {}

    private final JsonStore documents;
    private final PolicySource policies;
    private final InstantSource clock;
    private final Disposable.Composite upkeep = Disposables.composite();
    private final Map<List<String>, Seen> seen = new HashMap<>();
    private @Nullable Policy noted;
    private boolean unshared;
    private long lastShared = System.nanoTime();

    public FormerKeys(KeyValueStore documents, PolicySource policies, InstantSource clock) {
        this.documents = new JsonStore(documents);
        this.policies = policies;
        this.clock = clock;
    }

    public FormerKeys start(BackgroundScheduler scheduler) {
        upkeep.add(scheduler.repeat("former keys", TICK, this::keep));
        return this;
    }

    /** The keys that the policy lacks now. Throws a {@link StoreException}. */
    List<Caller> all() {
        Policy policy = policies.current();
        Set<List<String>> present = policy == null
                ? Set.of()
                : policy.keys().stream()
                        .map(key -> List.of(key.tenant(), key.id()))
                        .collect(Collectors.toSet());
        return merge(stored()).stream()
                .filter(key -> !present.contains(List.of(key.tenant(), key.key())))
                .map(key -> Caller.ofKey(key.tenant(), key.plan(), key.key()))
                .map(caller -> policy == null ? caller : policy.enrol(caller))
                .toList();
    }

    /**
     * Adds the policy's keys to the stored list. As with interventions, a write that is lost is made up for from each
     * replica's own copy.
     */
    private void keep() {
        Policy policy = policies.current();
        if (policy != null && (!policy.equals(noted) || isDue())) {
            YearMonth month = YearMonth.now(clock.withZone(ZoneOffset.UTC));
            Map<String, String> plans = policy.tenants().stream().collect(Collectors.toMap(Tenant::name, Tenant::plan));
            policy.keys()
                    .forEach(key -> unshared |=
                            note(new Seen(key.tenant(), key.id(), requireNonNull(plans.get(key.tenant())), month)));
            noted = policy;
        }
        if (noted != null && (unshared || isDue())) {
            try {
                share();
            } catch (StoreException e) {
                // It is tried again at the next tick.
            }
        }
    }

    private void share() {
        List<Seen> stored = stored();
        List<Seen> merged = merge(stored);
        if (!Set.copyOf(stored).containsAll(merged)) {
            documents.write(NAME, new Index(merged), KEPT);
        }
        unshared = false;
        lastShared = System.nanoTime();
    }

    private boolean isDue() {
        return System.nanoTime() - lastShared >= BETWEEN_CHECKS.toNanos();
    }

    /** Notes a key, and tells whether that is news. */
    private synchronized boolean note(Seen key) {
        Seen known = seen.get(List.of(key.tenant(), key.key()));
        boolean isNews = known == null || key.month().isAfter(known.month());
        if (isNews) {
            seen.put(List.of(key.tenant(), key.key()), key);
        }
        return isNews;
    }

    private List<Seen> stored() {
        return documents.read(NAME, Index.class).map(Index::keys).orElse(List.of());
    }

    private synchronized List<Seen> merge(List<Seen> more) {
        more.forEach(this::note);
        YearMonth lastMonth = YearMonth.now(clock.withZone(ZoneOffset.UTC)).minusMonths(1);
        seen.values().removeIf(key -> key.month().isBefore(lastMonth));
        return List.copyOf(seen.values());
    }

    @Override
    public void close() {
        upkeep.dispose();
    }
}
