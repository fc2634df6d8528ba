package dev.sluice.internal.billing;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.store.MapStore;
import java.time.Duration;
import java.time.InstantSource;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import tools.jackson.databind.json.JsonMapper;

/**
 * What the policy's files cannot tell, shared by all replicas: the tenants and keys that were identified elsewhere, and each
 * tenant's monthly counters. It is kept in maps for each month, which expire by themselves. A {@link DirectoryWriter} fills it.
 *
 * <p>Its results fail if the store does.
 */
public record TenantDirectory(MapStore store, InstantSource clock, Scheduler worker) {
    /** The hundred days of history can reach into five months. */
    private static final int MONTHS_KEPT = 5;

    static final Duration KEPT = Duration.ofDays(31L * MONTHS_KEPT);

    private static final int MAX_KEYS_LISTED = 1000;

    PendingEntries.Entry entryOf(Account account) {
        return new PendingEntries.Entry(mapOf("tenants", thisMonth()), digest(account.tenant()), account);
    }

    PendingEntries.Entry entryOf(String tenant, MonthlyCounter counter) {
        return new PendingEntries.Entry(
                mapOf("counters:" + digest(tenant), thisMonth()), counter.id() + ":" + counter.period(), counter);
    }

    PendingEntries.Entry entryOfKey(String tenant, String id) {
        return new PendingEntries.Entry(mapOf("keys:" + digest(tenant), thisMonth()), digest(id), id);
    }

    /** The months in which any tenant was seen, newest first. This month is always among them. */
    Mono<List<YearMonth>> monthsInUse() {
        return Flux.fromIterable(allMonths())
                .filterWhen(
                        month -> month.equals(thisMonth())
                                ? Mono.just(true)
                                : store.entries(mapOf("tenants", month)).hasElements(),
                        1)
                .collectList();
    }

    /** The resets that release 0.2 has noted, by the counter's id. */
    Mono<Map<String, List<MonthlyReset>>> resets() {
        return newestFirst("resets", allMonths(), MonthlyReset.class)
                .collect(Collectors.groupingBy(MonthlyReset::counter));
    }

    /** Every tenant as it was seen in each month, newest first. */
    public Flux<Account> accounts() {
        return newestFirst("tenants", allMonths(), Account.class);
    }

    /** One tenant as it was last seen; empty if it has not been. */
    Mono<Account> account(String tenant) {
        return Flux.fromIterable(allMonths())
                .concatMap(month -> store.get(mapOf("tenants", month), digest(tenant)), 0)
                .next()
                .publishOn(worker)
                .map(json -> JsonMapper.shared().readValue(json, Account.class));
    }

    /** The ids of a tenant's keys that are in no file, or as many as a command can show. */
    public Mono<List<String>> keysOf(String tenant) {
        return newestFirst("keys:" + digest(tenant), allMonths(), String.class)
                .distinct()
                .take(MAX_KEYS_LISTED)
                .sort()
                .collectList();
    }

    /** What these months have of a tenant's counters, newest first. */
    Flux<MonthlyCounter> countersOf(String tenant, List<YearMonth> months) {
        return newestFirst("counters:" + digest(tenant), months, MonthlyCounter.class);
    }

    private <T> Flux<T> newestFirst(String kind, List<YearMonth> months, Class<T> type) {
        return Flux.fromIterable(months)
                .concatMap(month -> store.entries(mapOf(kind, month)), 0)
                .publishOn(worker)
                .map(entry -> JsonMapper.shared().readValue(entry.getValue(), type));
    }

    private List<YearMonth> allMonths() {
        return Stream.iterate(thisMonth(), month -> month.minusMonths(1))
                .limit(MONTHS_KEPT)
                .toList();
    }

    private YearMonth thisMonth() {
        return YearMonth.from(clock.instant().atZone(ZoneOffset.UTC));
    }

    private static String mapOf(String kind, YearMonth month) {
        return kind + ":" + month;
    }

    static String digest(String name) {
        return Digests.of(List.of(name)).substring(0, 16);
    }
}
