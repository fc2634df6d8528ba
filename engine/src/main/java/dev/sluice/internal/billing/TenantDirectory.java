package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/**
 * What the policy's files cannot tell, shared by all replicas: the tenants and keys that were identified elsewhere, and each
 * tenant's counters of monthly quotas, with their resets. It is kept in maps for each month, which expire by themselves.
 *
 * <p>The methods that read it block, and throw a {@link StoreException}.
 */
public final class TenantDirectory implements RequestListener, AutoCloseable {

    /** A tenant's month can reach into the next, and is then kept for one more. */
    private static final int MONTHS_KEPT = 4;

    private static final Duration WRITE_INTERVAL = Duration.ofMillis(250);
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(2);
    private static final Duration KEPT = Duration.ofDays(31L * MONTHS_KEPT);

    /** What is in use is written again this often, in case one shard has lost it. */
    private static final Duration REMEMBERED = Duration.ofMinutes(10);

    private static final int MAX_REMEMBERED = 50_000;
    private static final int MAX_KEYS_LISTED = 1000;
    private static final int AT_ONCE = 32;

    private record KeyOf(String tenant, String id) {}

    private final MapStore store;
    private final PolicySource policies;
    private final InstantSource clock;
    private final CountedLog log;
    private final PendingEntries pending;
    private final Cache<String, Account> accounts = recent();
    private final Cache<KeyOf, Boolean> keys = recent();
    private final Cache<Counter, MonthlyCounter> counters = recent();
    private Map<String, String> plans = Map.of();
    private Instant plansUntil = Instant.EPOCH;
    private volatile String mark = "";

    public TenantDirectory(MapStore store, PolicySource policies, InstantSource clock, CountedLog log) {
        this.store = store;
        this.policies = policies;
        this.clock = clock;
        this.log = log;
        this.pending = new PendingEntries(store, KEPT);
    }

    public TenantDirectory start(BackgroundScheduler scheduler) {
        scheduler.repeat("the tenants' directory", WRITE_INTERVAL, this::write);
        scheduler.repeat("the directory's mark", CHECK_INTERVAL, this::restoreIfLost);
        return this;
    }

    /** Notes a caller that was not found by a key in a file. */
    public void note(Caller caller) {
        String tenant = caller.tenant();
        String key = caller.key();
        if (tenant != null) {
            noteAccount(tenant, caller);
            if (key != null
                    && keys.getIfPresent(new KeyOf(tenant, key)) == null
                    && add("keys:" + digest(tenant), digest(key), key)) {
                keys.put(new KeyOf(tenant, key), true);
            }
        }
    }

    /** Notes the monthly counters that a request is charged to. */
    @Override
    public void decided(DecisionEvent event) {
        for (Charge charge : event.charges()) {
            String tenant = charge.counter().tenant();
            if (tenant != null && charge.quota().isMonthly() && event.decision() instanceof Decision.Admitted) {
                noteAccount(tenant, event.caller());
                MonthlyCounter known = counters.getIfPresent(charge.counter());
                if (known == null || known.capacity() != charge.quota().capacity()) {
                    MonthlyCounter described = MonthlyCounter.of(charge, event.request(), event.caller());
                    if (add("counters:" + digest(tenant), charge.counter().id(), described)) {
                        counters.put(charge.counter(), described);
                    }
                }
            }
        }
    }

    /** Notes a reset. If the store does not take it now, this throws, and it is written with the next entries. */
    public void note(MonthlyReset reset) {
        add("resets", UUID.randomUUID().toString(), reset);
        pending.write();
    }

    /** The resets of monthly counters, by the counter's id. */
    public Map<String, List<MonthlyReset>> resets() {
        pending.write();
        return requireNonNull(newestFirst("resets", MonthlyReset.class)
                .collect(Collectors.groupingBy(MonthlyReset::counter))
                .block());
    }

    /** Every tenant, by name. */
    public SortedMap<String, Account> accounts() {
        pending.write();
        return requireNonNull(newestFirst("tenants", Account.class)
                .collect(
                        () -> new TreeMap<String, Account>(),
                        (all, account) -> all.putIfAbsent(account.tenant(), account))
                .block());
    }

    /** The plans of the tenants without a file, to search among. They are a few seconds old, or older if the store does not answer. */
    public synchronized Map<String, String> recentPlans() {
        if (clock.instant().isAfter(plansUntil)) {
            try {
                plans = accounts().values().stream()
                        .filter(account -> !account.hadAFile())
                        .collect(Collectors.toMap(Account::tenant, Account::plan));
            } catch (StoreException e) {
                // The last ones do as well.
            }
            plansUntil = clock.instant().plusSeconds(2);
        }
        return plans;
    }

    /** One tenant; null if it has not been seen. If the store does not answer, it is as this replica has seen it lately. */
    public @Nullable Account account(String tenant) {
        try {
            pending.write();
            return months("tenants")
                    .concatMap(map -> store.get(map, digest(tenant)), 0)
                    .next()
                    .map(json -> parse(json, Account.class))
                    .block();
        } catch (StoreException e) {
            Account recent = accounts.getIfPresent(tenant);
            if (recent == null) {
                throw e;
            }
            return recent;
        }
    }

    /** The ids of a tenant's keys that are in no file, or as many as a command can show. */
    public List<String> keysOf(String tenant) {
        return requireNonNull(newestFirst("keys:" + digest(tenant), String.class)
                .distinct()
                .take(MAX_KEYS_LISTED)
                .sort()
                .collectList()
                .block());
    }

    /** The monthly counters of these tenants. */
    public Map<String, List<MonthlyCounter>> countersOf(Collection<String> tenants) {
        return requireNonNull(Flux.fromIterable(tenants)
                .flatMap(
                        tenant -> newestFirst("counters:" + digest(tenant), MonthlyCounter.class)
                                .distinct(MonthlyCounter::id)
                                .collectList()
                                .map(counters -> Map.entry(tenant, counters)),
                        AT_ONCE)
                .collectMap(Map.Entry::getKey, Map.Entry::getValue)
                .block());
    }

    private void noteAccount(String tenant, Caller caller) {
        Account known = accounts.getIfPresent(tenant);
        if (known == null || !known.describes(caller)) {
            Policy policy = policies.current();
            Account account = new Account(
                    tenant,
                    caller.plan(),
                    caller.timeZone(),
                    caller.billingDay(),
                    policy != null && policy.hasTenant(tenant));
            if (add("tenants", digest(tenant), account)) {
                accounts.put(tenant, account);
            }
        }
    }

    private boolean add(String kind, String field, Object value) {
        boolean isAdded = pending.add(mapOf(kind, 0), field, value);
        if (!isAdded) {
            log.warn(
                    "The store has not taken the tenants' directory for too long; usage may be missing from the export until it is used again");
        }
        return isAdded;
    }

    /** A store that has come back empty has another mark. It is then told again what this replica remembers. */
    private void restoreIfLost() {
        if (accounts.estimatedSize() == 0) {
            return;
        }
        String found = store.get("directory", "mark")
                .switchIfEmpty(Mono.defer(() ->
                        store.putIfAbsent("directory", "mark", UUID.randomUUID().toString(), KEPT)))
                .onErrorReturn(StoreException.class, mark)
                .block();
        if (!mark.equals(found)) {
            mark = requireNonNull(found);
            accounts.asMap().forEach((tenant, account) -> add("tenants", digest(tenant), account));
            counters.asMap()
                    .forEach((counter, described) ->
                            add("counters:" + digest(requireNonNull(counter.tenant())), counter.id(), described));
            keys.invalidateAll();
        }
    }

    private void write() {
        try {
            pending.write();
        } catch (StoreException e) {
            // Any other failure is reported where decisions meet it.
            if (e.reason() == StoreException.Reason.AUTH) {
                log.warn(
                        "The store refuses the tenants' directory, which billing needs. A Redis user needs +hset +hget +hscan +pexpire");
            }
        }
    }

    private <T> Flux<T> newestFirst(String kind, Class<T> type) {
        return months(kind).flatMapSequential(store::entries).map(entry -> parse(entry.getValue(), type));
    }

    private Flux<String> months(String kind) {
        return Flux.range(0, MONTHS_KEPT).map(back -> mapOf(kind, back));
    }

    private String mapOf(String kind, int monthsBack) {
        return kind + ":"
                + YearMonth.from(clock.instant().atZone(ZoneOffset.UTC)).minusMonths(monthsBack);
    }

    private static <T> T parse(String json, Class<T> type) {
        return JsonMapper.shared().readValue(json, type);
    }

    private static String digest(String name) {
        return Digests.of(List.of(name)).substring(0, 16);
    }

    private static <K, V> Cache<K, V> recent() {
        return Caffeine.newBuilder()
                .maximumSize(MAX_REMEMBERED)
                .expireAfterWrite(REMEMBERED)
                .executor(Runnable::run)
                .build();
    }

    @Override
    public void close() {
        write();
    }
}
