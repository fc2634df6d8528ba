package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.load.Phrases;
import dev.sluice.request.Caller;
import java.time.YearMonth;
import java.time.format.DateTimeParseException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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

/** Usage and reset. */
record CounterCommands(CallerArguments callerArguments, Counters counters, List<Limit> inlineLimits) {
    private static final int TENANTS_IN_A_PART = 200;

    /** The usage of the caller that is named, or else of every tenant. Each part is read when it is asked for. */
    Stream<List<CounterView>> usage(Arguments arguments, List<Caller> former) {
        YearMonth month = arguments.has("period") ? arguments.require("period", CounterCommands::month) : null;
        if (month != null
                && Stream.concat(callerArguments.policy().allLimits(), inlineLimits.stream())
                        .noneMatch(limit -> limit.quota().isMonthly())) {
            throw new AdminException(HttpStatus.NOT_FOUND, "--period is for monthly quotas, and the policy has none");
        }
        SortedMap<String, List<Caller>> gone = former.stream()
                .collect(Collectors.groupingBy(key -> requireNonNull(key.tenant()), TreeMap::new, Collectors.toList()));
        if (Stream.of(CallerArguments.ARGUMENTS.split(" ", -1)).noneMatch(arguments::has)) {
            return usageOfEveryTenant(arguments, month, gone);
        }
        List<Caller> callers = callers(arguments);
        if (arguments.has("limit")) {
            located(
                    named(arguments, callers),
                    callers,
                    new SyntheticRequest(arguments, callerArguments.address(arguments)));
        }
        boolean ofAWholeTenant =
                Stream.of("key", "key-hash", "user", "ip", "value").noneMatch(arguments::has);
        String tenant = requireNonNullElse(callers.get(0).tenant(), "");
        return Stream.of(
                usage(arguments, month, callers, ofAWholeTenant ? gone.getOrDefault(tenant, List.of()) : List.of()));
    }

    private Stream<List<CounterView>> usageOfEveryTenant(
            Arguments arguments, @Nullable YearMonth month, SortedMap<String, List<Caller>> gone) {
        Map<String, Caller> present = callerArguments.policy().tenants().stream()
                .collect(
                        Collectors.toMap(Tenant::name, tenant -> new Caller(tenant.name(), tenant.plan(), null, null)));
        if (arguments.has("limit")) {
            named(arguments, List.copyOf(present.values()));
        }
        List<String> names = Stream.concat(present.keySet().stream(), gone.keySet().stream())
                .distinct()
                .sorted()
                .toList();
        return IntStream.rangeClosed(0, names.size() / TENANTS_IN_A_PART)
                .mapToObj(part ->
                        names.subList(part * TENANTS_IN_A_PART, Math.min(names.size(), (part + 1) * TENANTS_IN_A_PART)))
                .map(part -> usage(
                        arguments,
                        month,
                        part.stream()
                                .map(present::get)
                                .filter(Objects::nonNull)
                                .flatMap(tenant -> callerArguments.withEachKey(tenant).stream())
                                .toList(),
                        part.stream()
                                .flatMap(name -> gone.getOrDefault(name, List.of()).stream())
                                .toList()));
    }

    private List<CounterView> usage(
            Arguments arguments, @Nullable YearMonth month, List<Caller> callers, List<Caller> gone) {
        SyntheticRequest request = new SyntheticRequest(arguments, callerArguments.address(arguments));
        Counters reader = counters.afresh();
        Predicate<Limit> wanted = limit -> (month == null || limit.quota().isMonthly())
                && (!arguments.has("limit") || limit.name().equalsIgnoreCase(arguments.get("limit")));
        BiFunction<List<Caller>, Function<Caller, List<Limit>>, List<CounterView>> read =
                (whose, limits) -> reader.read(
                        CounterRef.of(
                                        whose,
                                        caller -> limits.apply(caller).stream()
                                                .filter(wanted)
                                                .toList(),
                                        request,
                                        reader.interventionsFor(request),
                                        callerArguments)
                                .stream()
                                .filter(counter -> counter.charge() != null
                                        && (arguments.has("limit") || isAbout(counter, arguments, request)))
                                .toList(),
                        month);
        List<CounterView> present = read.apply(callers, this::limitsOf);
        // What was used on a plan that has been left, or by a key or a tenant that is gone, is still to be billed.
        Function<CounterView, String> identity = view ->
                String.join("\n", "" + view.tenant(), view.limit(), view.by(), "" + view.key(), "" + view.period());
        Set<String> shown = present.stream().map(identity).collect(Collectors.toSet());
        Stream<CounterView> left =
                read.apply(Stream.concat(callers.stream(), gone.stream()).toList(), this::monthlyOfAnyPlan).stream()
                        .filter(view -> view.figures() != null
                                && view.figures().used().signum() > 0
                                && !shown.contains(identity.apply(view)));
        return Stream.concat(present.stream(), left)
                .sorted(Comparator.comparing(view -> requireNonNullElse(view.tenant(), "")))
                .toList();
    }

    /**
     * The counters that a reset is about. A monthly quota is a bill, and a slot in flight is a running request: those
     * are reset only by name.
     */
    List<CounterRef> toReset(Arguments arguments) {
        List<Caller> callers = callers(arguments);
        SyntheticRequest request = new SyntheticRequest(arguments, callerArguments.address(arguments));
        if (arguments.has("limit")) {
            return located(named(arguments, callers), callers, request);
        }
        List<CounterRef> found =
                CounterRef.of(callers, this::limitsOf, request, counters.interventionsFor(request), callerArguments)
                        .stream()
                        .filter(counter -> counter.charge() != null && isAbout(counter, arguments, request))
                        .filter(counter -> !counter.limit().quota().isMonthly()
                                && !counter.limit().quota().isInFlight())
                        .toList();
        if (found.isEmpty()) {
            throw AdminException.wrongUsage(
                    "Nothing to reset. Name a --limit, and whose counter it is with --tenant, --ip, --user or --value");
        }
        return found;
    }

    /** The callers' limits that {@code --limit} names. Inline ones of several routes may share a name. */
    List<Limit> named(Arguments arguments, List<Caller> callers) {
        String name = arguments.require("limit");
        List<Limit> all = callers.stream()
                .flatMap(caller -> limitsOf(caller).stream())
                .distinct()
                .toList();
        List<Limit> found = all.stream()
                .filter(limit -> limit.name().equalsIgnoreCase(name))
                .toList();
        if (found.isEmpty()) {
            throw AdminException.unknown(
                    "limit", name, all.stream().map(Limit::name).distinct().toList());
        }
        return found;
    }

    /** The counters of these limits. It throws if the arguments do not say which of the limits' counters is meant. */
    private List<CounterRef> located(List<Limit> limits, List<Caller> callers, SyntheticRequest request) {
        List<CounterRef> counterRefs =
                CounterRef.of(callers, caller -> limits, request, counters.interventionsFor(request), callerArguments);
        List<CounterRef> found =
                counterRefs.stream().filter(counter -> counter.charge() != null).toList();
        if (found.isEmpty()) {
            Limit limit = limits.get(0);
            throw AdminException.wrongUsage("The limit " + Phrases.quoted(limit.name()) + " is counted by "
                    + Phrases.listed(limit.by().stream().map(By::toString).toList()) + ": "
                    + counterRefs.get(0).lacking());
        }
        return found;
    }

    /** A value without a name can be a user's too. */
    private List<Caller> callers(Arguments arguments) {
        List<String> bare = arguments.all("value").stream()
                .filter(value -> !value.contains("="))
                .toList();
        if (bare.isEmpty() || arguments.has("user")) {
            return callerArguments.callers(arguments);
        }
        return callerArguments.callers(arguments).stream()
                .map(caller -> callerArguments.asUser(caller, bare.get(0)))
                .toList();
    }

    /** Whether the counter belongs to the most particular thing that the arguments name. */
    private static boolean isAbout(CounterRef counter, Arguments arguments, SyntheticRequest request) {
        List<By> by = counter.limit().by();
        boolean ofUser = by.stream().anyMatch(part -> part.kind() == By.Kind.USER)
                && counter.caller().user() != null;
        if (arguments.has("value")) {
            return ofUser
                    || by.stream()
                            .anyMatch(part -> (part.kind().isNamed() || part.kind() == By.Kind.MODEL)
                                    && !request.given(part.kind().isNamed() ? part.name() : part.toString())
                                            .isEmpty());
        }
        if (arguments.has("user")) {
            return ofUser;
        }
        if (arguments.has("ip")) {
            return !Subjects.byAddress(counter.limit(), request, counter.caller())
                    .isEmpty();
        }
        return counter.caller().tenant() != null && counter.limit().perTenant();
    }

    private List<Limit> limitsOf(Caller caller) {
        return Stream.concat(callerArguments.policy().limitsOf(caller).stream(), inlineLimits.stream())
                .toList();
    }

    /**
     * The monthly quotas that a caller has under any plan. Its own come first, so that a counter which plans share is
     * shown under its own plan's numbers.
     */
    private List<Limit> monthlyOfAnyPlan(Caller caller) {
        return Stream.concat(
                        limitsOf(caller).stream(),
                        callerArguments.policy().platform().plans().values().stream()
                                .flatMap(plan -> plan.all().stream()))
                .filter(limit -> limit.quota().isMonthly() && limit.perTenant() && caller.tenant() != null)
                .toList();
    }

    private static YearMonth month(String text) {
        try {
            return YearMonth.parse(text);
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException("expected a month such as 2027-01", e);
        }
    }
}
