package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What tenants have used, for one task and under one policy. Its results fail if the store does. */
public final class Bills {
    /** How many tenants are read at once, and how many counters of each. That leaves the store's queue room for requests. */
    public static final int TENANTS_AT_ONCE = 32;

    /** How many periods before the current one the days of a ledger can reach into. */
    static final int MONTHS_OF_HISTORY = 4;

    private static final int COUNTERS_AT_ONCE = 8;

    /** A counter as the store has it now. */
    record Read(BilledCounter counter, Statement statement) {}

    /**
     * A counter in one period, under the plan and the capacity that it had then.
     *
     * @param row null if the period is not closed, and the counter no longer has it
     * @param reading null unless the period is the counter's current one
     */
    public record Line(
            BilledCounter counter,
            @Nullable UsageRow row,
            @Nullable Reading reading) {}

    /** A counter's usage on one day. */
    public record Day(
            String tenant,
            String plan,
            String limit,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String team,

            @Nullable String key,
            @Nullable String subject,
            String period,
            LocalDate day,
            BigDecimal used,
            String unit) {}

    final Billing billing;

    private final TenantCounters counters;
    private final Map<String, List<MonthlyReset>> resets;
    private final long policySince;

    Bills(Billing billing, TenantCounters counters, Map<String, List<MonthlyReset>> resets, long policySince) {
        this.billing = billing;
        this.counters = counters;
        this.resets = resets;
        this.policySince = policySince;
    }

    public TenantCounters counters() {
        return counters;
    }

    /** Every tenant by name. With a period, those that are known only by their figures of it are among them. */
    public Flux<Account> tenants(@Nullable Integer period) {
        return counters.tenants(
                period == null ? Flux.empty() : billing.closed.all(period).map(ClosedPeriods.Closed::account));
    }

    /** A tenant as its closed period has it, which is longer than the directory does; empty if it has none. */
    public Mono<Account> closedTenant(int period, String tenant) {
        return billing.closed.get(period, tenant).map(ClosedPeriods.Closed::account);
    }

    /** Whether a closed period has a limit of some kind, which the policy may since have lost. */
    public Mono<Boolean> hadAny(int period, Predicate<Limit> kind) {
        return billing.closed
                .all(period)
                .any(closed -> closed.lines().stream()
                        .anyMatch(line -> kind.test(
                                closed.counterOf(line, counters.policy).limit())));
    }

    /** The oldest period that is kept. */
    public int oldestPeriod() {
        return (int) Period.MONTH.windowAt(billing.clock.nowMicros()) - ClosedPeriods.MONTHS_KEPT - 1;
    }

    /** What resets under release 0.2 have given back of a counter in a period, which its ledger does not know of. */
    public long formerResets(String counter, Cost cost, int month) {
        return resets.getOrDefault(counter, List.of()).stream()
                .filter(reset -> reset.period().equals(Period.nameOf(month)))
                .mapToLong(reset -> cost.amountOf(reset.used()))
                .sum();
    }

    /** A tenant's counters in a period. Those that it no longer has are left out unless they were used. Its credit, as it stands now, comes with the current period and the last. */
    public Mono<List<Line>> of(Account account, int period) {
        boolean isCreditAlone = period == Period.LIFETIME_WINDOW;
        int age = isCreditAlone ? 0 : monthOf(account) - period;
        return (age <= 2 ? counters.of(account) : Mono.just(List.<BilledCounter>of())).flatMap(all -> {
            List<BilledCounter> monthly = all.stream()
                    .filter(counter -> !counter.isCredit() && !isCreditAlone)
                    .toList();
            List<BilledCounter> credit = all.stream()
                    .filter(counter -> counter.isCredit() && age <= 1)
                    .toList();
            return billing.closed
                    .get(period, account.tenant())
                    .map(closed -> linesOf(closed, period, age <= 1 ? monthly : List.of()))
                    .switchIfEmpty(linesOf(monthly, period).collectList())
                    .flatMapIterable(lines -> lines)
                    .concatWith(linesOf(credit, Period.LIFETIME_WINDOW))
                    .collectList();
        });
    }

    private Flux<Line> linesOf(List<BilledCounter> some, int period) {
        return read(Flux.fromIterable(some))
                .mapNotNull(read -> lineOf(read, period).orElse(null));
    }

    private List<Line> linesOf(ClosedPeriods.Closed closed, int month, List<BilledCounter> present) {
        Instant time = Instant.ofEpochSecond(closed.closedAt());
        Map<String, Line> lines = new LinkedHashMap<>();
        present.stream()
                .filter(BilledCounter::isCurrent)
                .forEach(unused ->
                        lines.put(unused.id(), new Line(unused, UsageRow.of(unused, month, 0, null, time), null)));
        for (ClosedPeriods.Line line : closed.lines()) {
            BilledCounter counter = closed.counterOf(line, counters.policy);
            lines.put(counter.id(), new Line(counter, UsageRow.of(counter, month, line.used(), null, time), null));
        }
        return List.copyOf(lines.values());
    }

    private Optional<Line> lineOf(Read read, int month) {
        Statement statement = read.statement();
        if (month < statement.month() - 1) {
            boolean wasUsed = statement.ledger().enteredIn(month) > 0
                    || read.counter().records().stream()
                            .anyMatch(record ->
                                    record.period() == null || record.period().equals(Period.nameOf(month)));
            return Optional.of(new Line(read.counter(), null, null))
                    .filter(line -> wasUsed && !statement.isClosed(month));
        }
        BilledCounter counter = asItWasIn(month, read);
        return Optional.of(new Line(
                        counter, rowOf(counter, read, month), month == statement.month() ? statement.reading() : null))
                .filter(line -> counter.isCurrent() || billed(read, month) > 0);
    }

    /** A tenant's usage on each day from one to another. */
    public Mono<List<Day>> days(Account account, LocalDate from, LocalDate to, Predicate<BilledCounter> isWanted) {
        return read(account)
                .filter(read -> isWanted.test(read.counter()))
                .concatMapIterable(read -> daysOf(read)
                        .filter(day -> !day.day().isBefore(from) && !day.day().isAfter(to))
                        .toList())
                .collectList();
    }

    private Stream<Day> daysOf(Read read) {
        Limit limit = read.counter().limit();
        int current = read.statement().month();
        return IntStream.rangeClosed(current - MONTHS_OF_HISTORY, current)
                .boxed()
                .flatMap(month -> {
                    BilledCounter counter = asItWasIn(month, read);
                    return read
                            .statement()
                            .days(month, formerResets(counter.id(), limit.cost(), month))
                            .entrySet()
                            .stream()
                            .map(day -> new Day(
                                    requireNonNull(counter.tenant().tenant()),
                                    counter.tenant().plan(),
                                    limit.name(),
                                    counter.team(),
                                    counter.key(),
                                    counter.subject(),
                                    Period.nameOf(month),
                                    day.getKey(),
                                    limit.cost().decimal(day.getValue()),
                                    limit.cost().units()));
                });
    }

    Flux<Read> read(Account account) {
        return read(counters.of(account).flatMapIterable(all -> all));
    }

    private Flux<Read> read(Flux<BilledCounter> some) {
        return some.flatMapSequential(
                        counter -> billing.limiter
                                .statement(counter.charge())
                                .map(statement -> new Read(counter, statement)),
                        COUNTERS_AT_ONCE)
                .publishOn(billing.worker, COUNTERS_AT_ONCE);
    }

    /** The number of the period that a tenant is in, by its calendar. */
    int monthOf(Account account) {
        return (int) periodOf(account).windowAt(billing.clock.nowMicros());
    }

    Period periodOf(Account account) {
        return Period.MONTH.alignedTo(counters.policy.alignmentOf(counters.callerOf(account)));
    }

    /** What is on the bill for the counter's month or the one before. */
    long billed(Read read, int month) {
        Statement statement = read.statement();
        return statement.isClosed(month)
                ? statement.ledger().enteredIn(month)
                : statement.totals().billedIn(month)
                        + formerResets(
                                read.counter().id(), read.counter().limit().cost(), month);
    }

    UsageRow rowOf(Read read, int month) {
        return rowOf(asItWasIn(month, read), read, month);
    }

    private UsageRow rowOf(BilledCounter asItWas, Read read, int month) {
        return UsageRow.of(
                asItWas,
                month,
                billed(read, month),
                read.statement(),
                TimeSource.instantOf(read.statement().time()));
    }

    /**
     * A counter under the plan and the capacity with which its period ended. If the policy may have changed since, those of the period's last
     * request stand in for them.
     */
    BilledCounter asItWasIn(int month, Read read) {
        BilledCounter counter = read.counter();
        MonthlyCounter last = counter.records().stream()
                .filter(record -> Period.nameOf(month).equals(record.period()))
                .findFirst()
                .orElse(null);
        if (last == null || month >= read.statement().month()) {
            return counter;
        }
        Caller then = last.callerOf(counter.tenant()).withPlan(requireNonNull(last.plan()));
        Limit recorded = counters.aligned(last.asLimit(), then);
        if (policySince >= counter.limit().quota().period().startOf(month + 1L)) {
            return counter.under(then, recorded);
        }
        Caller atTheEnd = counters.policy.enrol(then);
        return counter.under(
                atTheEnd,
                TenantCounters.withId(last.limitId(), counters.limitsOf(atTheEnd))
                        .orElse(recorded));
    }
}
