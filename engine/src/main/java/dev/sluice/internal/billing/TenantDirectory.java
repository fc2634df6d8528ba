package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.time.TimeSource;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * What the policy's files cannot tell, shared by all replicas: the tenants, teams and keys that were identified elsewhere, and each
 * tenant's monthly counters. It is kept in maps for each month, which expire by themselves. Credit has maps that stay. A {@link DirectoryWriter} fills it.
 *
 * <p>Its results fail if the store does.
 */
public record TenantDirectory(MapStore store, InstantSource clock, Scheduler worker) {
    /** The hundred days of history can reach into five months. */
    private static final int MONTHS_KEPT = 5;

    private static final int MAX_MEMBERS_LISTED = 1000;

    PendingEntries.Entry entryOf(Account account) {
        return new PendingEntries.Entry(mapOf("tenants", thisMonth()), digest(account.tenant()), account);
    }

    /** What it takes to find a counter: its own entry, and its tenant's. */
    Stream<PendingEntries.Entry> entriesOf(Account account, MonthlyCounter counter) {
        int period = counter.isCredit() ? Period.LIFETIME_WINDOW : thisMonth();
        String tenant = digest(account.tenant());
        return Stream.of(
                        entryOf(account),
                        new PendingEntries.Entry(mapOf("tenants", period), tenant, account),
                        new PendingEntries.Entry(
                                mapOf("counters:" + tenant, period), counter.id() + ":" + counter.period(), counter))
                .distinct();
    }

    PendingEntries.Entry entryOf(String tenant, SeenMember member) {
        return new PendingEntries.Entry(mapOf(kindOf(member, tenant), thisMonth()), fieldOf(member), member.stored());
    }

    private static String kindOf(SeenMember member, String tenant) {
        return (member.key() == null ? "teams:" : "keys:") + digest(tenant);
    }

    private static String fieldOf(SeenMember member) {
        return digest(requireNonNull(member.key() == null ? member.team() : member.key()));
    }

    /** The months in which any tenant was seen, newest first. This month is always among them. */
    Mono<List<Integer>> monthsInUse() {
        return Flux.fromIterable(allMonths())
                .filterWhen(
                        month -> month == thisMonth()
                                ? Mono.just(true)
                                : store.entries(mapOf("tenants", month).name()).hasElements(),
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
        return newest("tenants", digest(tenant), Account.class);
    }

    private <T> Mono<T> newest(String kind, String field, Class<T> type) {
        return Flux.fromIterable(allMonths())
                .concatMap(month -> store.get(mapOf(kind, month).name(), field), 0)
                .next()
                .publishOn(worker)
                .map(json -> JsonMapper.shared().readValue(json, type));
    }

    /** A tenant's keys that are in no file and its teams, or as many of each as a command can show. */
    public Flux<SeenMember> membersOf(String tenant) {
        return Flux.just("keys:", "teams:")
                .concatMap(kind -> newestFirst(kind + digest(tenant), allMonths(), JsonNode.class)
                        .map(SeenMember::read)
                        .distinct(TenantDirectory::fieldOf)
                        .take(MAX_MEMBERS_LISTED));
    }

    /** One key or team as it was last seen; empty if it has not been. */
    public Mono<SeenMember> member(String tenant, SeenMember wanted) {
        return newest(kindOf(wanted, tenant), fieldOf(wanted), JsonNode.class).map(SeenMember::read);
    }

    /** What these months have of a tenant's counters, newest first. */
    Flux<MonthlyCounter> countersOf(String tenant, List<Integer> months) {
        return newestFirst("counters:" + digest(tenant), months, MonthlyCounter.class);
    }

    private <T> Flux<T> newestFirst(String kind, List<Integer> months, Class<T> type) {
        return Flux.fromIterable(months)
                .concatMap(month -> store.entries(mapOf(kind, month).name()), 0)
                .publishOn(worker)
                .map(entry -> JsonMapper.shared().readValue(entry.getValue(), type));
    }

    private List<Integer> allMonths() {
        return Stream.concat(
                        Stream.iterate(thisMonth(), month -> month - 1).limit(MONTHS_KEPT),
                        Stream.of(Period.LIFETIME_WINDOW))
                .toList();
    }

    private int thisMonth() {
        return (int) Period.MONTH.windowAt(TimeSource.microsOf(clock.instant()));
    }

    private static PendingEntries.StoredMap mapOf(String kind, int period) {
        return new PendingEntries.StoredMap(
                kind + ":" + Period.nameOf(period),
                period == Period.LIFETIME_WINDOW ? Period.LIFETIME.length() : Duration.ofDays(31L * MONTHS_KEPT));
    }

    static String digest(String name) {
        return Digests.of(List.of(name)).substring(0, 16);
    }
}
