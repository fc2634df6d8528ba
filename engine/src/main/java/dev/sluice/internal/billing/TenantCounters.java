package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Finds every tenant and its monthly counters: those that the policy gives it, and those that it has used. Its results fail if the store does. */
public final class TenantCounters {
    /** How many tenants are in memory at once. The directory is read once for each such part. */
    private static final int TENANTS_IN_A_PART = 50_000;

    final Policy policy;

    private final TenantDirectory directory;
    private final List<Limit> inlineLimits;
    private final List<Integer> months;
    private final Map<String, List<FormerKeys.Seen>> formerKeys;
    private final Map<String, Set<String>> keysInFiles;
    private final List<Limit> ofAnyPlan;

    TenantCounters(
            TenantDirectory directory,
            Policy policy,
            List<Limit> inlineLimits,
            List<Integer> months,
            Map<String, List<FormerKeys.Seen>> formerKeys) {
        this.directory = directory;
        this.policy = policy;
        this.inlineLimits = inlineLimits;
        this.months = months;
        this.formerKeys = formerKeys;
        this.keysInFiles = policy.keys().stream()
                .collect(Collectors.groupingBy(
                        ApiKey::tenant, Collectors.mapping(ApiKey::id, Collectors.toCollection(TreeSet::new))));
        this.ofAnyPlan = policy.platform().plans().values().stream()
                .flatMap(plan -> plan.all().stream())
                .filter(TenantCounters::isBilled)
                .toList();
    }

    /** Every tenant once, by name, with those that only {@code others} knows of. */
    Flux<Account> tenants(Flux<Account> others) {
        Flux<Account> bestFirst = Flux.concat(
                directory.accounts(),
                Flux.fromIterable(policy.tenants())
                        .filter(tenant -> tenant.plan() != null)
                        .map(tenant -> Account.inAFile(tenant.name(), requireNonNull(tenant.plan()))),
                Flux.fromIterable(formerKeys.values())
                        .map(keys -> Account.inAFile(
                                keys.get(0).tenant(), keys.get(0).plan())),
                others);
        return inParts(bestFirst, TENANTS_IN_A_PART);
    }

    /** Sorts in constant memory, by taking the next so many names in each pass. Of a tenant's accounts the first counts. */
    static Flux<Account> inParts(Flux<Account> accounts, int size) {
        return Flux.defer(() -> {
            TreeMap<String, Account> part = new TreeMap<>();
            return Flux.defer(() -> {
                        String after = part.isEmpty() ? "" : part.lastKey();
                        part.clear();
                        return accounts.filter(account -> account.tenant().compareTo(after) > 0)
                                .doOnNext(account -> {
                                    part.putIfAbsent(account.tenant(), account);
                                    if (part.size() > size) {
                                        part.pollLastEntry();
                                    }
                                })
                                .thenMany(Flux.fromIterable(part.values()));
                    })
                    .repeat(() -> part.size() == size);
        });
    }

    /** The tenant under the plan and the calendar that it has now. */
    public Caller callerOf(Account account) {
        return policy.enrol(account.asCaller());
    }

    /** Whether the policy's limits apply to a tenant, which they do not once its file is deleted. */
    public boolean isLive(Account account) {
        return !account.hadAFile() || policy.hasTenant(account.tenant());
    }

    /** A tenant's meters and monthly limits, on its calendar. */
    List<Limit> limitsOf(Caller tenant) {
        return Stream.concat(policy.limitsOf(tenant).stream(), inlineLimits.stream())
                .filter(TenantCounters::isBilled)
                .map(limit -> aligned(limit, tenant))
                .toList();
    }

    Limit aligned(Limit limit, Caller tenant) {
        return limit.withQuota(limit.quota().alignedTo(policy.alignmentOf(tenant)));
    }

    /**
     * First the counters that the policy gives a tenant. Then those that it has used: by model or user, on a plan that it has left, or with a
     * key, a limit or a file that is gone. Format version 1 kept no record of those, so every plan and every former key is tried.
     */
    public Mono<List<BilledCounter>> of(Account account) {
        Caller tenant = callerOf(account);

        Set<String> keys = keysInFiles.getOrDefault(account.tenant(), Set.of());
        return directory
                .countersOf(account.tenant(), months)
                .collect(Collectors.groupingBy(MonthlyCounter::id))
                .map(recorded -> {
                    Map<String, BilledCounter> all = new LinkedHashMap<>();
                    Consumer<BilledCounter> add = counter ->
                            all.putIfAbsent(counter.id(), counter.with(recorded.getOrDefault(counter.id(), List.of())));
                    if (isLive(account)) {
                        membersOf(tenant, keys)
                                .flatMap(caller -> derived(caller, limitsOf(caller), true))
                                .forEach(add);
                    }
                    recorded.values().stream()
                            .map(records -> Collections.max(
                                    records, Comparator.comparing(one -> requireNonNullElse(one.period(), ""))))
                            .sorted(Comparator.comparing(
                                    last -> last.limit() + " " + last.team() + " " + last.key() + " " + last.subject()))
                            .forEach(last -> all.put(
                                    last.id(),
                                    asLastUsed(last, tenant, all.containsKey(last.id()))
                                            .with(requireNonNull(recorded.get(last.id())))));
                    Set<String> allKeys = new TreeSet<>(keys);
                    formerKeys.getOrDefault(account.tenant(), List.of()).forEach(former -> allKeys.add(former.key()));
                    List<Limit> anyLimit = Stream.concat(
                                    limitsOf(tenant).stream(),
                                    ofAnyPlan.stream().map(limit -> aligned(limit, tenant)))
                            .toList();
                    membersOf(tenant, allKeys)
                            .flatMap(caller -> derived(caller, anyLimit, false))
                            .forEach(add);
                    return List.copyOf(all.values());
                });
    }

    static Optional<Limit> withId(String id, List<Limit> limits) {
        return limits.stream().filter(limit -> limit.id().equals(id)).findFirst();
    }

    /** A counter under the number that the policy now gives its last caller. For the whole tenant, a later caller may have brought a newer one. */
    private BilledCounter asLastUsed(MonthlyCounter last, Caller tenant, boolean isCurrent) {
        Caller caller = last.callerOf(tenant);
        Limit limit = withId(
                        last.limitId(),
                        limitsOf(caller.withLimits(OwnNumbers.of(tenant).over(OwnNumbers.of(caller)))))
                .orElseGet(() -> aligned(last.asLimit(), tenant));
        return new BilledCounter(last.id(), caller, limit, last.key(), last.subject(), isCurrent, List.of());
    }

    /** A caller for each of these keys, for each team in the tenant's file, and for the tenant itself. */
    private Stream<Caller> membersOf(Caller tenant, Set<String> keys) {
        Stream<String> teams = Stream.ofNullable(policy.tenant(tenant.tenant()))
                .flatMap(file -> file.teams().keySet().stream().sorted());
        return Stream.of(
                        keys.stream().map(key -> policy.enrol(tenant.withKey(key))),
                        teams.map(tenant::withTeam),
                        Stream.of(tenant))
                .flatMap(Function.identity());
    }

    /** The counters that follow from a caller alone. */
    private static Stream<BilledCounter> derived(Caller caller, List<Limit> limits, boolean isCurrent) {
        return limits.stream()
                .flatMap(limit -> Stream.ofNullable(Subjects.counterOf(limit, caller, null))
                        .map(counter -> new BilledCounter(
                                counter.id(), caller, limit, limit.keyOf(caller), null, isCurrent, List.of())));
    }

    private static boolean isBilled(Limit limit) {
        return limit.quota().isOnTheBill() && limit.perTenant();
    }
}
