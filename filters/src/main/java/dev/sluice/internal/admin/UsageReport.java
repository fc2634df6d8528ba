package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.billing.Account;
import dev.sluice.internal.billing.BilledCounter;
import dev.sluice.internal.billing.Bills;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Finds what was used by the caller that is named, or else by every tenant. Its rows come in parts, each of which is read when it is asked for. */
final class UsageReport {
    private static final int TENANTS_IN_A_PART = 100;

    private final Arguments arguments;
    private final CounterCommands commands;
    private final CallerArguments known;
    private final Bills bills;
    private final @Nullable DataLoss loss;
    private final SyntheticRequest request;
    private final UsageSpan span;
    private final @Nullable Integer month;

    UsageReport(Arguments arguments, CounterCommands commands, Bills bills, @Nullable DataLoss loss) {
        this.arguments = arguments;
        this.commands = commands;
        this.known = commands.callerArguments();
        this.bills = bills;
        this.loss = loss;
        this.span = UsageSpan.of(arguments, bills.oldestPeriod(), known.now());
        this.month = span.period();
        this.request = new SyntheticRequest(arguments, known.address(arguments));
    }

    boolean isDaily() {
        return span.isDaily();
    }

    /** Each counter, now or in a period. */
    Flux<List<CounterView>> totals() {
        if (!namesACaller()) {
            return month == null
                    ? inParts(everyTenant()).map(this::usageNow)
                    : inParts(everyTenant())
                            .map(tenants -> bill(tenants, month, any -> true))
                            .filter(part -> !part.isEmpty())
                            .switchIfEmpty(nothingIsKept(month));
        }
        List<Caller> callers = named();
        List<Account> tenant = accountOf(callers.get(0));
        List<CounterRef> present = present(callers);
        if (month == null) {
            return Flux.just(usageNow(present, namesAWholeTenant() ? tenant : List.of()));
        }
        List<CounterView> billed = bill(tenant, month, namesAWholeTenant() ? any -> true : isAmong(present));
        Set<String> ids = billed.stream()
                .map(CounterView::counter)
                .filter(Objects::nonNull)
                .collect(Collectors.toSet());
        List<CounterRef> others = present.stream()
                .filter(counter -> !ids.contains(idOf(counter))
                        && (tenant.isEmpty()
                                || !counter.limit().perTenant()
                                || (!namesAWholeTenant() && billed.isEmpty())))
                .toList();
        List<CounterView> all = Stream.concat(billed.stream(), reader().read(others, month).stream())
                .toList();
        return all.isEmpty() ? nothingIsKept(month) : Flux.just(all);
    }

    /** Each day of each of the tenants' monthly counters. */
    Flux<List<Bills.Day>> days() {
        List<Caller> callers = namesACaller() ? named() : List.of();
        if (namesACaller() && callers.get(0).tenant() == null) {
            throw AdminException.wrongUsage("Days are kept for tenants only, so add --tenant");
        }
        Predicate<BilledCounter> isNamed =
                !namesACaller() || namesAWholeTenant() ? any -> true : isAmong(present(callers));
        return inParts(namesACaller() ? Flux.fromIterable(accountOf(callers.get(0))) : everyTenant())
                .map(tenants -> ofEach(
                                tenants,
                                tenant -> bills.days(
                                        tenant,
                                        span.from(),
                                        span.to(),
                                        isNamed.and(counter -> isWanted(counter.limit()))))
                        .filter(day -> month == null || day.period().equals(Period.nameOf(month)))
                        .toList());
    }

    /** Whether its rows need a unit, a subject or an overage to be understood. */
    boolean needsMoreColumns() {
        return hasAny(UsageReport::needsMoreColumns);
    }

    boolean hasTeams() {
        return hasAny(limit -> limit.countsBy(By.Kind.TEAM));
    }

    private boolean hasAny(Predicate<Limit> kind) {
        return allLimits().anyMatch(kind)
                || (month != null && bills.hadAny(month, kind).blockOptional().orElse(false));
    }

    private static boolean needsMoreColumns(Limit limit) {
        return limit.cost() instanceof Cost.PerToken
                || limit.quota().mode() == Mode.SOFT
                || (limit.quota().isOnTheBill()
                        && limit.perTenant()
                        && limit.by().stream()
                                .anyMatch(by -> !Set.of(By.Kind.KEY, By.Kind.TEAM, By.Kind.TENANT, By.Kind.GLOBAL)
                                        .contains(by.kind())));
    }

    private boolean namesACaller() {
        return Stream.of(CallerArguments.ARGUMENTS.split(" ", -1)).anyMatch(arguments::has);
    }

    private boolean namesAWholeTenant() {
        return arguments.has("tenant")
                && Stream.of("team", "key", "user", "ip", "value").noneMatch(arguments::has);
    }

    /** The callers that are named. It throws if they do not say which counter of a named limit is meant. */
    private List<Caller> named() {
        Account ofThePeriod = month == null || !namesAWholeTenant()
                ? null
                : bills.closedTenant(month, arguments.require("tenant").toLowerCase(Locale.ROOT))
                        .block();
        List<Caller> callers = ofThePeriod == null
                ? commands.callers(arguments)
                : List.of(bills.counters().callerOf(ofThePeriod));
        if (arguments.has("limit") && ofThePeriod == null) {
            List<Limit> limits = commands.named(arguments, callers);
            if (!namesAWholeTenant()
                    || !limits.get(0).quota().isOnTheBill()
                    || !limits.get(0).perTenant()) {
                commands.located(limits, callers, request);
            }
        }
        return callers;
    }

    private List<Account> accountOf(Caller caller) {
        return caller.tenant() == null ? List.of() : List.of(Account.of(caller, known.policy()));
    }

    private Flux<Account> everyTenant() {
        String limit = arguments.get("limit");
        if (limit != null && allLimits().noneMatch(one -> one.name().equalsIgnoreCase(limit))) {
            throw AdminException.unknown(
                    "limit", limit, allLimits().map(Limit::name).distinct().toList());
        }
        return bills.tenants(month);
    }

    private Flux<List<CounterView>> nothingIsKept(int period) {
        boolean hasMonthlyQuotas = allLimits().anyMatch(limit -> limit.quota().isOnTheBill());
        return hasMonthlyQuotas && span.isRecent(known.now())
                ? Flux.empty()
                : Flux.error(new AdminException(
                        HttpStatus.NOT_FOUND,
                        hasMonthlyQuotas
                                ? "No usage of " + Period.nameOf(period) + " is kept"
                                : "--period is for meters, monthly quotas and credit, and the policy has none"));
    }

    /** Each part is worked on where blocking is allowed. */
    private static Flux<List<Account>> inParts(Flux<Account> tenants) {
        return tenants.buffer(TENANTS_IN_A_PART).publishOn(Schedulers.boundedElastic(), 1);
    }

    private static <T> Stream<T> ofEach(List<Account> tenants, Function<Account, Mono<List<T>>> read) {
        return requireNonNull(Flux.fromIterable(tenants)
                        .flatMapSequential(read, Bills.TENANTS_AT_ONCE)
                        .collectList()
                        .block())
                .stream()
                .flatMap(List::stream);
    }

    /** A bill does not depend on whether an override is in force when it is made. */
    private List<CounterView> bill(List<Account> tenants, int period, Predicate<BilledCounter> isNamed) {
        Counters reader = reader();
        return ofEach(tenants, tenant -> bills.of(tenant, period))
                .filter(line -> isWanted(line.counter().limit()) && isNamed.test(line.counter()))
                .map(line -> reader.view(line, period))
                .toList();
    }

    private List<CounterView> usageNow(List<Account> tenants) {
        return usageNow(
                present(tenants.stream()
                        .filter(bills.counters()::isLive)
                        .flatMap(tenant ->
                                known.withEachMemberInItsFile(bills.counters().callerOf(tenant)).stream())
                        .toList()),
                tenants);
    }

    /** Some counters, and after them the other monthly ones that these tenants have used. */
    private List<CounterView> usageNow(List<CounterRef> present, List<Account> tenants) {
        Counters reader = reader();
        Predicate<BilledCounter> isPresent = isAmong(present);
        List<CounterRef> others = ofEach(tenants, bills.counters()::of)
                .filter(counter -> isWanted(counter.limit()) && !isPresent.test(counter))
                .map(counter -> {
                    List<Limit> limit = new ArrayList<>(List.of(counter.limit()));
                    reader.interventionsFor(request).override(limit, counter.tenant(), known.now());
                    return CounterRef.of(counter, limit.get(0));
                })
                .toList();
        return Stream.concat(
                        reader.read(present, null).stream(),
                        reader.read(others, null).stream()
                                .filter(view -> view.figures() != null
                                        && view.figures().used().signum() > 0))
                .sorted(Comparator.comparing(view -> requireNonNullElse(view.tenant(), "")))
                .toList();
    }

    /** The counters that some callers have now, as far as the arguments say which. */
    private List<CounterRef> present(List<Caller> callers) {
        return CounterRef.of(
                        callers,
                        caller -> commands.limitsOf(caller).stream()
                                .filter(this::isWanted)
                                .toList(),
                        request,
                        month == null ? reader().interventionsFor(request) : Interventions.NONE,
                        known)
                .stream()
                .filter(counter -> counter.charge() != null
                        && (arguments.has("limit") || CounterCommands.isAbout(counter, arguments, request)))
                .toList();
    }

    private static Predicate<BilledCounter> isAmong(List<CounterRef> counterRefs) {
        Set<String> ids = counterRefs.stream().map(UsageReport::idOf).collect(Collectors.toSet());
        return counter -> ids.contains(counter.id());
    }

    private static String idOf(CounterRef counter) {
        return requireNonNull(counter.charge()).counter().id();
    }

    private Counters reader() {
        return commands.counters().forABill(bills, loss);
    }

    private boolean isWanted(Limit limit) {
        return (month == null
                        || limit.quota().isLifetime()
                        || (limit.quota().isMonthly() && month != Period.LIFETIME_WINDOW))
                && (!arguments.has("limit") || limit.name().equalsIgnoreCase(arguments.get("limit")));
    }

    private Stream<Limit> allLimits() {
        return Stream.concat(known.policy().allLimits(), commands.inlineLimits().stream());
    }
}
