package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.billing.Account;
import dev.sluice.internal.billing.MonthlyCounter;
import dev.sluice.internal.billing.MonthlyReset;
import dev.sluice.internal.billing.TenantDirectory;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.request.Caller;
import java.time.YearMonth;
import java.time.format.DateTimeParseException;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.util.function.SingletonSupplier;

/** Finds what was used by the caller that is named, or else by every tenant. */
final class UsageReport {

    private static final int TENANTS_IN_A_PART = 50;

    private final Arguments arguments;
    private final CounterCommands commands;
    private final CallerArguments known;
    private final TenantDirectory directory;
    private final Map<String, List<Caller>> formerKeys;
    private final SingletonSupplier<Map<String, List<MonthlyReset>>> resets;
    private final SyntheticRequest request;
    private final @Nullable YearMonth month;

    UsageReport(Arguments arguments, CounterCommands commands, TenantDirectory directory, FormerKeys formerKeys) {
        this.arguments = arguments;
        this.commands = commands;
        this.known = commands.callerArguments();
        this.directory = directory;
        this.resets = SingletonSupplier.of(directory::resets);
        this.month = arguments.has("period") ? arguments.require("period", UsageReport::month) : null;
        this.request = new SyntheticRequest(arguments, known.address(arguments));
        this.formerKeys = formerKeys.missingFrom(known.policy()).stream()
                .collect(Collectors.groupingBy(key -> requireNonNull(key.tenant())));
    }

    /** Its rows, in parts that are each read when they are asked for. */
    Stream<List<CounterView>> parts() {
        if (Stream.of(CallerArguments.ARGUMENTS.split(" ", -1)).noneMatch(arguments::has)) {
            return ofEveryTenant();
        }
        requireMonthlyQuotas(false);
        List<Caller> callers = commands.callers(arguments);
        boolean ofAWholeTenant = arguments.has("tenant")
                && Stream.of("key", "user", "ip", "value").noneMatch(arguments::has);
        if (arguments.has("limit")) {
            List<Limit> limits = commands.named(arguments, callers);
            if (!ofAWholeTenant
                    || !limits.get(0).quota().isMonthly()
                    || !limits.get(0).perTenant()) {
                commands.located(limits, callers, request);
            }
        }
        return Stream.of(read(callers, ofAWholeTenant ? List.of(callers.get(0).withKey(null)) : List.of()));
    }

    /** Whether its rows need a unit, a subject or an overage to be understood. */
    boolean needsMoreColumns() {
        return allLimits()
                .anyMatch(limit -> limit.cost() instanceof Cost.PerToken
                        || limit.quota().mode() == Mode.SOFT
                        || (limit.quota().isMonthly()
                                && limit.perTenant()
                                && limit.by().stream()
                                        .anyMatch(by -> !Set.of(By.Kind.KEY, By.Kind.TENANT, By.Kind.GLOBAL)
                                                .contains(by.kind()))));
    }

    private Stream<List<CounterView>> ofEveryTenant() {
        SortedMap<String, Account> accounts = directory.accounts();
        requireMonthlyQuotas(!accounts.isEmpty());
        SortedMap<String, Caller> all = new TreeMap<>();
        formerKeys.forEach((tenant, keys) -> all.put(tenant, keys.get(0).withKey(null)));
        known.policy()
                .tenants()
                .forEach(tenant -> all.put(tenant.name(), new Caller(tenant.name(), tenant.plan(), null, null)));
        accounts.forEach((tenant, account) -> all.put(tenant, account.asCaller()));
        List<Caller> tenants = all.values().stream().map(known.policy()::enrol).toList();
        Predicate<Caller> isLive = tenant -> known.policy().hasTenant(requireNonNull(tenant.tenant()))
                || Optional.ofNullable(accounts.get(tenant.tenant()))
                        .filter(account -> !account.hadAFile())
                        .isPresent();
        if (arguments.has("limit")) {
            commands.named(arguments, tenants);
        }
        return IntStream.rangeClosed(0, tenants.size() / TENANTS_IN_A_PART)
                .mapToObj(part -> tenants.subList(
                        part * TENANTS_IN_A_PART, Math.min(tenants.size(), (part + 1) * TENANTS_IN_A_PART)))
                .map(part -> read(
                        part.stream()
                                .filter(isLive)
                                .flatMap(tenant -> known.withEachKeyInItsFile(tenant).stream())
                                .toList(),
                        part));
    }

    /**
     * The counters that some callers have now. After them come the other monthly ones that these tenants have used: by model or
     * user, on a plan that they have left, or with a key, a limit or a file that is gone.
     */
    private List<CounterView> read(List<Caller> callers, List<Caller> wholeTenants) {
        Counters reader = commands.counters().afresh();
        // A bill must not depend on whether an override is in force when it is made.
        Interventions interventions = month == null ? reader.interventionsFor(request) : Interventions.NONE;
        Set<Counter> seen = new HashSet<>();
        Function<Stream<CounterRef>, List<CounterView>> readNew = counters -> withResets(reader.read(
                counters.filter(counter -> counter.charge() != null
                                && isWanted(counter.limit())
                                && seen.add(counter.charge().counter()))
                        .toList(),
                month));
        BiFunction<List<Caller>, Function<Caller, List<Limit>>, Stream<CounterRef>> derived =
                (whose, limits) -> CounterRef.of(
                                whose,
                                caller -> limits.apply(caller).stream()
                                        .filter(this::isWanted)
                                        .toList(),
                                request,
                                interventions,
                                known)
                        .stream()
                        .filter(counter -> counter.charge() != null
                                && (arguments.has("limit") || CounterCommands.isAbout(counter, arguments, request)));

        List<CounterView> present = readNew.apply(derived.apply(callers, commands::limitsOf));
        Map<String, List<MonthlyCounter>> recorded = directory.countersOf(wholeTenants.stream()
                .map(tenant -> requireNonNull(tenant.tenant()))
                .toList());
        Stream<CounterRef> onRecord = wholeTenants.stream()
                .flatMap(tenant -> requireNonNull(recorded.get(tenant.tenant())).stream()
                        .sorted(Comparator.comparing(
                                counter -> counter.limit() + " " + counter.key() + " " + counter.subject()))
                        .map(counter ->
                                CounterRef.of(counter, tenant, commands.limitsOf(tenant), interventions, known)));
        List<Caller> withFormerKeys = Stream.concat(
                        callers.stream(),
                        wholeTenants.stream()
                                .flatMap(tenant -> formerKeys.getOrDefault(tenant.tenant(), List.of()).stream()))
                .toList();
        Stream<CounterView> used =
                readNew.apply(Stream.concat(onRecord, derived.apply(withFormerKeys, this::monthlyOfAnyPlan))).stream()
                        .filter(view ->
                                view.figures() == null || view.figures().used().signum() > 0);
        return Stream.concat(present.stream(), used)
                .sorted(Comparator.comparing(view -> requireNonNullElse(view.tenant(), "")))
                .toList();
    }

    private List<CounterView> withResets(List<CounterView> views) {
        return views.stream()
                .map(view -> view.period() == null
                        ? view
                        : view.plus(resets.obtain().getOrDefault(view.counter(), List.of())))
                .toList();
    }

    private boolean isWanted(Limit limit) {
        return (month == null || limit.quota().isMonthly())
                && (!arguments.has("limit") || limit.name().equalsIgnoreCase(arguments.get("limit")));
    }

    /** The monthly quotas that a caller has under any plan. Format version 1 kept no record of which it had used. */
    private List<Limit> monthlyOfAnyPlan(Caller caller) {
        return Stream.concat(
                        commands.limitsOf(caller).stream(),
                        known.policy().platform().plans().values().stream().flatMap(plan -> plan.all().stream()))
                .filter(limit -> limit.quota().isMonthly() && limit.perTenant() && caller.tenant() != null)
                .toList();
    }

    private void requireMonthlyQuotas(boolean mayHaveHadSome) {
        if (month != null
                && !mayHaveHadSome
                && allLimits().noneMatch(limit -> limit.quota().isMonthly())) {
            throw new AdminException(HttpStatus.NOT_FOUND, "--period is for monthly quotas, and the policy has none");
        }
    }

    private Stream<Limit> allLimits() {
        return Stream.concat(known.policy().allLimits(), commands.inlineLimits().stream());
    }

    private static YearMonth month(String text) {
        try {
            return YearMonth.parse(text);
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException("expected a month such as 2027-01", e);
        }
    }
}
