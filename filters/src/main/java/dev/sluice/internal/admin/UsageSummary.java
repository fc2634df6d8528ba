package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.billing.Bills;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.limiter.Losses;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All tenants' usage of one meter or limit in one month, in bounded memory.
 *
 * @param periods the months that can be chosen, newest first
 * @param limit null if the policy has no meter, monthly quota or credit
 * @param tenants how many have used any
 * @param largest the tenants that have used most
 * @param quotas how many counters have used any of a quota
 * @param nearest those that have used the largest share. Under the current month they are as they stand now, with
 *     overrides and resets, and each in its tenant's own period
 * @param days null if the month's days are no longer kept
 * @param dataLost null unless usage may be missing
 */
record UsageSummary(
        List<String> periods,
        List<Choice> limits,
        String period,
        @Nullable Choice limit,
        BigDecimal used,
        long tenants,
        List<Total> largest,
        long quotas,
        List<CounterView> nearest,
        @Nullable SortedMap<LocalDate, BigDecimal> days,
        @Nullable String dataLost) {

    static final String ARGUMENTS = "period limit unit credit most";

    private static final String LIFETIME = Period.nameOf(Period.LIFETIME_WINDOW);
    private static final int USUAL_ROWS = 100;

    /** Plans may count different things under one name, which do not add up. */
    record Choice(String name, String unit, boolean credit) {
        boolean covers(String unitOfARow, @Nullable String period) {
            return period != null && unit.equals(unitOfARow) && credit == period.equals(LIFETIME);
        }
    }

    record Total(String tenant, String plan, BigDecimal used) {}

    private static final class Sums {
        private final int most;
        private BigDecimal used = BigDecimal.ZERO;
        private long tenants;
        private long quotas;
        private List<Total> largest = List.of();
        private List<CounterView> nearest = List.of();

        Sums(int most) {
            this.most = most;
        }

        /** Takes counters that have been used. All of a tenant's are in one part. */
        void add(List<CounterView> part) {
            Collection<Total> totals = part.stream()
                    .map(view -> new Total(requireNonNull(view.tenant()), view.plan(), usedOf(view)))
                    .collect(Collectors.toMap(
                            Total::tenant,
                            total -> total,
                            (one, other) -> new Total(
                                    one.tenant(), one.plan(), one.used().add(other.used()))))
                    .values();
            tenants += totals.size();
            used = totals.stream().map(Total::used).reduce(used, BigDecimal::add);
            largest = first(
                    largest,
                    totals.stream(),
                    Comparator.comparing(Total::used).reversed().thenComparing(Total::tenant));
        }

        void addQuotas(List<CounterView> part) {
            List<CounterView> limited = part.stream()
                    .filter(view -> view.capacity() != null && view.capacity().signum() > 0)
                    .toList();
            quotas += limited.size();
            nearest = first(
                    nearest,
                    limited.stream(),
                    Comparator.comparingDouble(UsageSummary::shareOf).reversed());
        }

        private <T> List<T> first(List<T> earlier, Stream<T> more, Comparator<T> order) {
            return Stream.concat(earlier.stream(), more)
                    .sorted(order)
                    .limit(most)
                    .toList();
        }
    }

    /** It reads every tenant's counters, and blocks meanwhile. It asks about lost data last, since the store may lose some during that time. */
    static UsageSummary of(Arguments arguments, CounterCommands commands, Bills bills, Losses losses) {
        CallerArguments known = commands.callerArguments();
        int current = Period.numberOf(YearMonth.from(
                LocalDate.ofInstant(known.now(), known.policy().platform().timeZone())));
        List<String> periods = IntStream.iterate(current, month -> month >= bills.oldestPeriod(), month -> month - 1)
                .mapToObj(Period::nameOf)
                .toList();
        String period = requireNonNullElse(arguments.get("period"), periods.get(0));
        if (!periods.contains(period)) {
            throw AdminException.unknown("period", period, periods);
        }

        List<Choice> limits = Stream.concat(known.policy().allLimits(), commands.inlineLimits().stream())
                .filter(limit -> limit.quota().isOnTheBill() && limit.perTenant())
                .map(limit -> new Choice(
                        limit.name(), limit.cost().units(), limit.quota().isLifetime()))
                .distinct()
                .toList();
        Choice limit = chosen(arguments, limits);
        Sums sums = new Sums(arguments.most(USUAL_ROWS));
        SortedMap<LocalDate, BigDecimal> days = null;
        if (limit != null) {
            Function<Map<String, String>, UsageReport> report =
                    span -> new UsageReport(argumentsOf(limit, span), commands, bills, null);
            boolean isOver = !limit.credit() && !period.equals(periods.get(0));
            forEachPart(report.apply(Map.of("period", limit.credit() ? LIFETIME : period)), limit, part -> {
                sums.add(part);
                if (isOver) {
                    sums.addQuotas(part);
                }
            });
            // A quota that still runs is read as it stands now, in its tenant's own period.
            if (!isOver && !isAMeter(limit, known)) {
                forEachPart(report.apply(Map.of()), limit, sums::addQuotas);
            }
            days = daysOf(limit, YearMonth.parse(period), known.now(), report);
        }
        return new UsageSummary(
                periods,
                limits,
                period,
                limit,
                sums.used,
                sums.tenants,
                sums.largest,
                sums.quotas,
                sums.nearest,
                days,
                losses.open().map(DataLoss::inWords).block());
    }

    private static boolean isAMeter(Choice limit, CallerArguments known) {
        return known.policy().platform().meters().all().stream()
                .anyMatch(meter -> meter.name().equals(limit.name()));
    }

    /** Passes on the counters that have been used. A month of which nothing is kept has none. */
    private static void forEachPart(UsageReport report, Choice limit, Consumer<List<CounterView>> action) {
        report.totals()
                .onErrorComplete(AdminException.class)
                .map(part -> part.stream()
                        .filter(view -> limit.covers(view.unit(), view.period())
                                && usedOf(view).signum() > 0)
                        .toList())
                .doOnNext(action)
                .blockLast();
    }

    private static @Nullable Choice chosen(Arguments arguments, List<Choice> limits) {
        String name = arguments.get("limit");
        return name == null
                ? limits.stream().findFirst().orElse(null)
                : limits.stream()
                        .filter(limit -> limit.name().equalsIgnoreCase(name)
                                && (!arguments.has("credit") || limit.credit() == arguments.isOn("credit"))
                                && limit.unit().equals(requireNonNullElse(arguments.get("unit"), limit.unit())))
                        .findFirst()
                        .orElseThrow(() -> AdminException.unknown(
                                "meter or limit",
                                name,
                                limits.stream().map(Choice::name).distinct().toList()));
    }

    /** Credit has no months of its own, so its days are those of the calendar. */
    private static @Nullable SortedMap<LocalDate, BigDecimal> daysOf(
            Choice limit, YearMonth month, Instant now, Function<Map<String, String>, UsageReport> report) {
        if (month.atDay(1).isBefore(UsageSpan.firstDayKept(now))) {
            return null;
        }
        SortedMap<LocalDate, BigDecimal> days = new TreeMap<>();
        report.apply(
                        limit.credit()
                                ? Map.of(
                                        "daily",
                                        "true",
                                        "from",
                                        month.atDay(1).toString(),
                                        "to",
                                        month.atEndOfMonth().toString())
                                : Map.of("daily", "true", "period", month.toString()))
                .days()
                .flatMapIterable(part -> part)
                .filter(day -> limit.covers(day.unit(), day.period()))
                .doOnNext(day -> days.merge(day.day(), day.used(), BigDecimal::add))
                .blockLast();
        return days;
    }

    private static Arguments argumentsOf(Choice limit, Map<String, String> span) {
        Map<String, List<String>> values = new HashMap<>(Map.of("limit", List.of(limit.name())));
        span.forEach((name, value) -> values.put(name, List.of(value)));
        return new Arguments(values);
    }

    private static BigDecimal usedOf(CounterView view) {
        return view.figures() == null ? BigDecimal.ZERO : view.figures().used();
    }

    private static double shareOf(CounterView view) {
        return usedOf(view).doubleValue() / requireNonNull(view.capacity()).doubleValue();
    }
}
