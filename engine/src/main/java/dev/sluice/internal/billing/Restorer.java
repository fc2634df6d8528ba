package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.algorithm.CounterState;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.ledger.SavedTotal;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.load.Phrases;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Puts saved usage back. Each row can be restored any number of times. Its results fail if the store does. */
public record Restorer(Bills bills) {
    /** What a row has done. */
    public enum Result {
        RESTORED,
        /** The store has that usage already. */
        PRESENT,
        /** Its period is closed in the store with other figures, or is no longer kept. */
        LEFT
    }

    /** A row that names no counter, or has figures that its counter cannot have. */
    public static final class InvalidRowException extends RuntimeException {
        private final int index;

        InvalidRowException(int index, String message) {
            super(message, null, false, false);
            this.index = index;
        }

        public int index() {
            return index;
        }
    }

    /** A row with its counter, under the row's plan and capacity. */
    private record Found(UsageRow row, BilledCounter counter, int month, long used) {}

    /** A tenant's rows, and whether the directory has it. */
    private record OfTenant(Account account, boolean isKnown, List<Found> rows) {}

    /** Changes nothing, and fails with an {@link InvalidRowException} if a row cannot be restored. */
    public Mono<Void> check(List<UsageRow> rows) {
        return find(rows).then();
    }

    /** Restores rows. Those of one counter have to be oldest first. */
    public Flux<Result> restore(List<UsageRow> rows) {
        return find(rows)
                .collectList()
                .flatMapIterable(tenants -> tenants)
                .flatMap(
                        tenant -> Flux.fromIterable(tenant.rows()).concatMap(found -> restore(found, tenant)),
                        Bills.TENANTS_AT_ONCE);
    }

    private Flux<OfTenant> find(List<UsageRow> rows) {
        Map<String, List<Integer>> byTenant = IntStream.range(0, rows.size())
                .boxed()
                .collect(Collectors.groupingBy(
                        i -> rows.get(i).tenant().toLowerCase(Locale.ROOT), LinkedHashMap::new, Collectors.toList()));
        return Flux.fromIterable(byTenant.entrySet())
                .flatMapSequentialDelayError(
                        tenant -> {
                            UsageRow newest = rows.get(
                                    tenant.getValue().get(tenant.getValue().size() - 1));
                            Account saved = new Account(
                                    tenant.getKey(),
                                    newest.plan(),
                                    newest.timeZone(),
                                    newest.billingDay(),
                                    bills.counters().policy.hasTenant(tenant.getKey()));
                            return bills.billing
                                    .directory
                                    .account(tenant.getKey())
                                    .singleOptional()
                                    .flatMap(known -> bills.counters()
                                            .of(known.orElse(saved))
                                            .map(counters -> new OfTenant(
                                                    known.orElse(saved),
                                                    known.isPresent(),
                                                    tenant.getValue().stream()
                                                            .map(i ->
                                                                    find(i, rows.get(i), known.orElse(saved), counters))
                                                            .toList())));
                        },
                        Bills.TENANTS_AT_ONCE,
                        1)
                .onErrorMap(StoreException::first);
    }

    private Found find(int index, UsageRow row, Account account, List<BilledCounter> known) {
        try {
            int month = Period.numberOf(row.period());
            Assert.isTrue(
                    !row.period().isAfter(Period.monthOf(bills.monthOf(account) + 1L)),
                    "the period " + row.period() + " has not begun");
            Assert.isTrue(
                    !row.asOf().isAfter(bills.billing.clock.now().plus(1, ChronoUnit.HOURS)),
                    "its time " + row.asOf() + " is in the future");
            Caller tenant = bills.counters().callerOf(account).withPlan(row.plan());
            BilledCounter counter =
                    row.counter() == null ? byItsName(row, tenant, known) : byItsId(row, row.counter(), tenant, known);
            Limit limit = counter.limit();
            Assert.isTrue(
                    row.unit() == null || row.unit().equals(limit.cost().units()),
                    "expected the unit " + limit.cost().units() + ", which " + Phrases.quoted(limit.name())
                            + " counts");
            long used = limit.cost().amountOf(row.used());
            Assert.isTrue(used <= CounterState.MAX_USED, "that is more than a counter holds");
            long capacity = row.capacity() == null
                    ? limit.quota().capacity()
                    : limit.cost().amountOf(row.capacity());
            return new Found(
                    row,
                    counter.under(tenant, limit.withQuota(limit.quota().withNumbers(capacity, capacity))),
                    month,
                    used);
        } catch (ArithmeticException e) {
            throw new InvalidRowException(index, "expected an amount in whole units, or in millionths of money");
        } catch (IllegalArgumentException e) {
            throw new InvalidRowException(index, String.valueOf(e.getMessage()));
        }
    }

    private BilledCounter byItsId(UsageRow row, String id, Caller tenant, List<BilledCounter> known) {
        String limitId = Counter.limitIdIn(id, requireNonNull(tenant.tenant()));
        Assert.isTrue(limitId != null, "the counter " + Phrases.quoted(id) + " is not one of this tenant's");
        Limit limit = TenantCounters.withId(requireNonNull(limitId), limitsOf(tenant, known))
                .orElseGet(() -> {
                    Assert.isTrue(row.unit() != null, "unit is missing");
                    Mode mode = Boolean.FALSE.equals(row.soft()) ? Mode.ENFORCE : Mode.SOFT;
                    return bills.counters()
                            .aligned(
                                    new MonthlyCounter(
                                                    id,
                                                    limitId,
                                                    row.limit(),
                                                    List.of(row.key() == null ? "tenant" : "key"),
                                                    row.key(),
                                                    row.subject(),
                                                    requireNonNull(row.unit()),
                                                    Quota.METER.capacity(),
                                                    mode,
                                                    null,
                                                    null,
                                                    row.capacity() == null)
                                            .asLimit(),
                                    tenant);
                });
        return new BilledCounter(id, tenant, limit, row.key(), row.subject(), false, List.of());
    }

    /** A CSV file has no ids, so its row is matched with a counter that the tenant has, or else worked out from the policy. */
    private BilledCounter byItsName(UsageRow row, Caller tenant, List<BilledCounter> known) {
        List<Limit> limits = limitsOf(tenant, known);
        Predicate<Limit> isNamed = limit -> limit.name().equalsIgnoreCase(row.limit());
        Assert.isTrue(
                limits.stream().anyMatch(isNamed),
                "the tenant has no meter or monthly limit " + Phrases.quoted(row.limit())
                        + ". One that has been removed can be restored only from JSON or the feed");
        Stream<BilledCounter> derived = limits.stream()
                .filter(isNamed)
                .flatMap(limit -> Stream.ofNullable(Subjects.counterOf(limit, tenant.withKey(row.key()), row.subject()))
                        .map(counter -> new BilledCounter(
                                counter.id(),
                                tenant,
                                limit,
                                limit.keyOf(tenant.withKey(row.key())),
                                row.subject(),
                                false,
                                List.of())));
        List<BilledCounter> matching = Stream.concat(
                        known.stream().filter(counter -> isNamed.test(counter.limit())), derived)
                .filter(counter -> isShownAs(counter.key(), row.key()) && isShownAs(counter.subject(), row.subject()))
                .toList();
        Assert.isTrue(
                !matching.isEmpty(),
                "this key and subject name no counter of " + Phrases.quoted(row.limit())
                        + ". One by user, header or the like can be restored only from JSON or the feed");
        return matching.stream()
                .filter(counter -> counter.limit().cost().units().equals(row.unit()))
                .findFirst()
                .orElse(matching.get(0));
    }

    private static boolean isShownAs(@Nullable String text, @Nullable String shown) {
        return Phrases.printable(requireNonNullElse(text, "")).equals(requireNonNullElse(shown, ""));
    }

    private List<Limit> limitsOf(Caller tenant, List<BilledCounter> known) {
        return Stream.concat(
                        bills.counters().limitsOf(tenant).stream(),
                        known.stream().map(BilledCounter::limit))
                .toList();
    }

    private Mono<Result> restore(Found found, OfTenant tenant) {
        if (found.row().period().isBefore(bills.oldestPeriod())) {
            return Mono.just(Result.LEFT);
        }
        BilledCounter counter = found.counter();
        return bills.billing
                .closed
                .get(found.month(), tenant.account().tenant())
                .flatMap(closed -> Mono.justOrEmpty(closed.lines().stream()
                        .filter(line -> line.counter().equals(counter.id()))
                        .map(line -> line.used() == found.used()
                                        || found.row().closed() == null && line.used() > found.used()
                                ? Result.PRESENT
                                : Result.LEFT)
                        .findAny()
                        .or(() -> Optional.of(Result.LEFT).filter(left -> !closed.isRestored()))))
                .switchIfEmpty(Mono.defer(() -> bills.billing.limiter.statement(counter.charge()))
                        .flatMap(statement -> {
                            boolean isFinal = found.month()
                                    < statement.month() - (found.row().closed() == null ? 1 : 0);
                            return found.month() < statement.month() - Bills.MONTHS_OF_HISTORY
                                    ? close(found)
                                    : list(found, tenant)
                                            .then(
                                                    isFinal
                                                            ? closeWithItsLedger(found, statement)
                                                            : putBack(found, statement));
                        }));
    }

    /** Enters the counter in the directory, without which no export would find it. */
    private Mono<Void> list(Found found, OfTenant tenant) {
        TenantDirectory directory = bills.billing.directory;
        return bills.billing.writer.write(Flux.just(directory.entryOf(
                        tenant.account().tenant(),
                        MonthlyCounter.of(found.counter(), found.row().period())))
                .concatWith(tenant.isKnown() ? Flux.empty() : Flux.just(directory.entryOf(tenant.account()))));
    }

    private Mono<Result> putBack(Found found, Statement statement) {
        UsageRow row = found.row();
        Cost cost = found.counter().limit().cost();
        long billed = found.used() - bills.formerResets(found.counter().id(), cost, found.month());
        SavedTotal saved = new SavedTotal(
                found.month(),
                billed,
                row.reset() == null
                        ? 0
                        : Math.min(
                                billed,
                                row.reset()
                                        .divideToIntegralValue(cost.decimal(1))
                                        .longValue()),
                row.since() == null ? SavedTotal.UNKNOWN : TimeSource.microsOf(row.since()),
                TimeSource.microsOf(row.asOf()));
        Operation.Amend first = statement.restoring(saved);
        boolean adds = first != null
                && saved.billed()
                        > (saved.asOf() < statement.ledger().since()
                                ? statement.ledger().noteOf(found.month()).restored()
                                : 0);
        Result result = found.month() > statement.month() || statement.isClosed(found.month())
                ? Result.LEFT
                : adds ? Result.RESTORED : Result.PRESENT;
        return Mono.defer(() -> bills.billing.limiter.amend(statement, now -> now.restoring(saved)))
                .thenReturn(result);
    }

    private Mono<Result> closeWithItsLedger(Found found, Statement statement) {
        return Mono.defer(() -> bills.billing.limiter.amend(statement, now -> now.closing(found.month(), found.used())))
                .then(close(found));
    }

    private Mono<Result> close(Found found) {
        return Mono.defer(() -> bills.billing.closed.add(
                        found.month(),
                        ClosedPeriods.Closed.of(
                                List.of(ClosedPeriods.Line.of(found.counter(), found.used())),
                                found.counter().tenant(),
                                bills.billing.clock.now(),
                                true)))
                .thenReturn(Result.RESTORED);
    }
}
