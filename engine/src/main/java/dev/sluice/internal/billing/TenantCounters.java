package dev.sluice.internal.billing;

import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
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
                        .map(tenant -> new Account(tenant.name(), tenant.plan(), null, null, true)),
                Flux.fromIterable(formerKeys.values())
                        .map(keys ->
                                new Account(keys.get(0).tenant(), keys.get(0).plan(), null, null, true)),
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
        List<Limit> own = limitsOf(tenant);
        Set<String> keys = keysInFiles.getOrDefault(account.tenant(), Set.of());
        return directory
                .countersOf(account.tenant(), months)
                .collect(Collectors.groupingBy(MonthlyCounter::id))
                .map(recorded -> {
                    Map<String, BilledCounter> all = new LinkedHashMap<>();
                    Consumer<BilledCounter> add = counter ->
                            all.putIfAbsent(counter.id(), counter.with(recorded.getOrDefault(counter.id(), List.of())));
                    derived(tenant, own, keys, isLive(account))
                            .filter(BilledCounter::isCurrent)
                            .forEach(add);
                    recorded.values().stream()
                            .map(records -> records.get(0))
                            .sorted(Comparator.comparing(
                                    counter -> counter.limit() + " " + counter.key() + " " + counter.subject()))
                            .map(counter -> new BilledCounter(
                                    counter.id(),
                                    tenant,
                                    withId(counter.limitId(), own).orElseGet(() -> aligned(counter.asLimit(), tenant)),
                                    counter.key(),
                                    counter.subject(),
                                    false,
                                    List.of()))
                            .forEach(add);
                    Set<String> allKeys = new TreeSet<>(keys);
                    formerKeys.getOrDefault(account.tenant(), List.of()).forEach(former -> allKeys.add(former.key()));
                    derived(
                                    tenant,
                                    Stream.concat(
                                                    own.stream(),
                                                    ofAnyPlan.stream().map(limit -> aligned(limit, tenant)))
                                            .toList(),
                                    allKeys,
                                    false)
                            .forEach(add);
                    return List.copyOf(all.values());
                });
    }

    static Optional<Limit> withId(String id, List<Limit> limits) {
        return limits.stream().filter(limit -> limit.id().equals(id)).findFirst();
    }

    /** The counters that follow from a tenant's name and its keys alone. */
    private static Stream<BilledCounter> derived(
            Caller tenant, List<Limit> limits, Set<String> keys, boolean isCurrent) {
        return Stream.concat(keys.stream().map(tenant::withKey), Stream.of(tenant))
                .flatMap(caller -> limits.stream()
                        .flatMap(limit -> Stream.ofNullable(Subjects.counterOf(limit, caller, null))
                                .map(counter -> new BilledCounter(
                                        counter.id(),
                                        tenant,
                                        limit,
                                        limit.keyOf(caller),
                                        null,
                                        isCurrent,
                                        List.of()))));
    }

    private static boolean isBilled(Limit limit) {
        return limit.quota().isOnTheBill() && limit.perTenant();
    }
}
