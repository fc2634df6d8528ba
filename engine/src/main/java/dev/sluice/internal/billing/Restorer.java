package dev.sluice.internal.billing;

import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.ledger.SavedTotal;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.TimeSource;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Puts saved usage back. Each row can be restored any number of times. Its results fail if the store does. */
public record Restorer(Bills bills) {
    /** What a row has done. */
    public enum Result {
        RESTORED,
        /** It is restored, and nothing but a CSV file knows its tenant. */
        NEW_TENANT,
        /** The store has that usage already. */
        PRESENT,
        /** Its period is closed in the store with other figures, or is no longer kept. */
        LEFT
    }

    /** A row that names no counter, or has figures that its counter cannot have. */
    public static final class InvalidRowException extends RuntimeException {
        private final int index;

        InvalidRowException(int index, @Nullable String message) {
            super(message, null, false, false);
            this.index = index;
        }

        public int index() {
            return index;
        }
    }

    private record OfTenant(Account account, boolean isNew, List<RowResolver.Resolved> rows) {}

    /**
     * Changes nothing, and fails with an {@link InvalidRowException} if a row cannot be restored.
     *
     * @param timesAreGuessed whether the time of a row that does not name its count may be that of a copy of its file
     */
    public Mono<Void> check(List<UsageRow> rows, boolean timesAreGuessed) {
        return resolve(rows)
                .flatMapIterable(tenants -> tenants)
                .flatMapIterable(OfTenant::rows)
                .filter(row -> timesAreGuessed && row.total().since() == Ledger.Note.UNKNOWN)
                .flatMapSequential(
                        row -> bills.billing
                                .limiter
                                .statement(row.counter().charge())
                                .filter(statement -> statement.contradicts(saved(row)))
                                .flatMap(
                                        statement -> Mono.error(
                                                new InvalidRowException(
                                                        row.index(),
                                                        "the file has more than the store has counted since "
                                                                + TimeSource.instantOf(statement
                                                                                .ledger()
                                                                                .since())
                                                                        .truncatedTo(ChronoUnit.SECONDS)
                                                                + ", but was changed after that. Say with --as-of when the export was made"))),
                        Bills.TENANTS_AT_ONCE)
                .onErrorMap(StoreException::first)
                .then();
    }

    /** Restores rows. Those of one counter have to be oldest first. */
    public Flux<Result> restore(List<UsageRow> rows) {
        return resolve(rows)
                .flatMapIterable(tenants -> tenants)
                .flatMap(
                        tenant -> Flux.fromIterable(tenant.rows())
                                .concatMap(row -> restore(row, tenant))
                                .map(result ->
                                        result == Result.RESTORED && tenant.isNew() ? Result.NEW_TENANT : result),
                        Bills.TENANTS_AT_ONCE);
    }

    private Mono<List<OfTenant>> resolve(List<UsageRow> rows) {
        Map<String, List<Integer>> byTenant = IntStream.range(0, rows.size())
                .boxed()
                .collect(Collectors.groupingBy(i -> tenantOf(rows.get(i)), LinkedHashMap::new, Collectors.toList()));
        return Flux.fromIterable(byTenant.entrySet())
                .flatMapSequential(tenant -> resolve(tenant.getKey(), tenant.getValue(), rows), Bills.TENANTS_AT_ONCE)
                .collectList()
                .onErrorMap(StoreException::first);
    }

    /** A tenant with a file has the name that its file would give it, however the row spells that. */
    private String tenantOf(UsageRow row) {
        String label = Tenant.label(row.tenant());
        return row.counter() == null && bills.counters().policy.hasTenant(label)
                ? label
                : row.tenant().toLowerCase(Locale.ROOT);
    }

    private Mono<OfTenant> resolve(String tenant, List<Integer> own, List<UsageRow> rows) {
        UsageRow newest = rows.get(own.get(own.size() - 1));
        Account saved = new Account(
                tenant,
                newest.plan(),
                newest.timeZone(),
                newest.billingDay(),
                bills.counters().policy.givesAPlanTo(tenant),
                null);
        return bills.billing
                .directory
                .account(tenant)
                .singleOptional()
                .flatMap(known -> bills.counters().of(known.orElse(saved)).map(counters -> {
                    Account account = known.orElse(saved);
                    RowResolver resolver = new RowResolver(bills, account, counters);
                    List<RowResolver.Resolved> resolved = new ArrayList<>();
                    for (int index : own) {
                        try {
                            resolved.add(resolver.resolve(index, rows.get(index)));
                        } catch (IllegalArgumentException e) {
                            throw new InvalidRowException(index, e.getMessage());
                        }
                    }
                    // After a change of billing day, a period runs on under its old name, which the new calendar has
                    // not reached.
                    if (resolved.stream().anyMatch(row -> row.total().month() == bills.monthOf(account) + 1)) {
                        resolved.replaceAll(RowResolver.Resolved::fromTheFirst);
                    }
                    return new OfTenant(
                            known.orElseGet(() -> withItsNumbers(saved, resolved)),
                            known.isEmpty() && !saved.hadAFile() && newest.counter() == null,
                            resolved);
                }));
    }

    /** A tenant that the store has lost, with the numbers that its newest rows had. */
    private Account withItsNumbers(Account saved, List<RowResolver.Resolved> rows) {
        OwnNumbers numbers = rows.stream()
                .map(row -> row.counter().limit())
                .filter(limit -> limit.origin().cameWithACaller())
                .map(OwnNumbers::of)
                .reduce(OwnNumbers.NONE, (older, newer) -> newer.over(older));
        return Account.of(saved.asCaller().withLimits(numbers), bills.counters().policy);
    }

    private Mono<Result> restore(RowResolver.Resolved row, OfTenant tenant) {
        int month = row.total().month();
        if (month < bills.oldestPeriod()) {
            return Mono.just(Result.LEFT);
        }
        return bills.billing
                .closed
                .get(month, tenant.account().tenant())
                .mapNotNull(closed -> outcomeUnder(closed, row))
                .switchIfEmpty(Mono.defer(() ->
                                bills.billing.limiter.statement(row.counter().charge()))
                        .flatMap(statement -> {
                            boolean isFinal =
                                    month < statement.month() - (row.isClosed() || statement.isClosed(month) ? 0 : 1);
                            return month < statement.month() - Bills.MONTHS_OF_HISTORY
                                    ? close(row)
                                    : bills.billing
                                            .writer
                                            .list(
                                                    tenant.account(),
                                                    MonthlyCounter.of(row.counter(), Period.nameOf(month)))
                                            .then(Mono.defer(() -> isFinal
                                                    ? bills.billing
                                                            .limiter
                                                            .amend(
                                                                    statement,
                                                                    now -> now.closing(
                                                                            month,
                                                                            row.total()
                                                                                    .billed()))
                                                            .then(close(row))
                                                    : putBack(row, statement)));
                        }));
    }

    /** What a closed period makes of a row; null if it takes it. Only one that was itself restored takes more. */
    private static @Nullable Result outcomeUnder(ClosedPeriods.Closed closed, RowResolver.Resolved row) {
        long missing = row.total().billed() - closed.usedBy(row.counter().id());
        if (missing > 0) {
            return closed.isRestored() ? null : Result.LEFT;
        }
        return missing < 0 && row.isClosed() ? Result.LEFT : Result.PRESENT;
    }

    private Mono<Result> putBack(RowResolver.Resolved row, Statement before) {
        int month = row.total().month();
        SavedTotal saved = saved(row);
        if (month > before.month() || before.isClosed(month)) {
            return Mono.just(Result.LEFT);
        }
        return bills.billing
                .limiter
                .amend(before, now -> now.restoring(saved))
                .map(after -> after.totals().restoredIn(month) > before.totals().restoredIn(month)
                        ? Result.RESTORED
                        : Result.PRESENT);
    }

    /** A row's total without what the directory still has of it. */
    private SavedTotal saved(RowResolver.Resolved row) {
        return row.total()
                .less(bills.formerResets(
                        row.counter().id(),
                        row.counter().limit().cost(),
                        row.total().month()));
    }

    private Mono<Result> close(RowResolver.Resolved row) {
        List<ClosedPeriods.Line> line =
                List.of(ClosedPeriods.Line.of(row.counter(), row.total().billed()));
        return bills.billing
                .closed
                .add(
                        row.total().month(),
                        ClosedPeriods.Closed.of(line, row.counter().tenant(), bills.billing.now(), true))
                .thenReturn(Result.RESTORED);
    }
}
