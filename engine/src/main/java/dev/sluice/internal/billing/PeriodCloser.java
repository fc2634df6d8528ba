package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.events.Event;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.store.Operation;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Closes a tenant's last period. It first closes each ledger, after which late usage goes to the open period. Then it raises the event, and
 * last stores the figures. So whatever fails in between, the next attempt gives the same figures under the same id. Its results fail if the
 * store does.
 *
 * @param events null if the feed is off
 */
record PeriodCloser(@Nullable Events events, Bills bills) {
    /** Does nothing if the period has no usage. If it is closed already, {@code looksForLateUsage} has its counters read all the same. */
    Mono<Void> close(Account account, boolean looksForLateUsage) {
        return bills.billing
                .closed
                .get(bills.monthOf(account) - 1, account.tenant())
                .hasElement()
                .filter(isClosed -> !isClosed || looksForLateUsage)
                .flatMap(any -> bills.read(account)
                        .filter(read -> !read.counter().isCredit())
                        .concatMap(this::withoutLateUsage)
                        .collectList())
                .flatMap(counters -> close(account, counters));
    }

    /** Closes a ledger whose tenant's period is closed. Usage of a counter that was unknown at the closing goes to the open period. */
    Mono<Bills.Read> withoutLateUsage(Bills.Read read) {
        int month = read.statement().month() - 1;
        if (read.statement().isClosed(month) || bills.billed(read, month) == 0) {
            return Mono.just(read);
        }
        return bills.billing
                .closed
                .get(month, requireNonNull(read.counter().tenant().tenant()))
                .filter(closed ->
                        !closed.isRestored() || closed.usedBy(read.counter().id()) > 0)
                .map(closed -> closed.usedBy(read.counter().id()))
                .flatMap(used -> amend(
                        read,
                        now -> now.month() != month + 1
                                ? null
                                : used > 0 ? now.closing(month, used) : now.carryingOver()))
                .defaultIfEmpty(read);
    }

    /** After a change of calendar, a tenant's counters keep to the period that they were in. */
    private Mono<Void> close(Account account, List<Bills.Read> all) {
        int month =
                all.stream().mapToInt(read -> read.statement().month()).min().orElse(0) - 1;
        List<Bills.Read> counters = all.stream()
                .filter(read -> read.statement().totals().covers(month))
                .toList();
        if (counters.stream().allMatch(read -> bills.billed(read, month) == 0)) {
            return Mono.empty();
        }
        return bills.billing
                .closed
                .get(month, account.tenant())
                .hasElement()
                .filter(isClosed -> !isClosed)
                .flatMapIterable(isOpen -> counters)
                .filter(read -> bills.billed(read, month) > 0)
                .concatMap(read -> amend(
                        read,
                        now -> now.isClosed(month)
                                ? null
                                : now.closing(month, bills.billed(new Bills.Read(read.counter(), now), month))))
                .map(read -> Map.entry(bills.asItWasIn(month, read), bills.billed(read, month)))
                .collectList()
                .filter(closed -> !closed.isEmpty())
                .flatMap(closed -> store(account, month, closed));
    }

    private Mono<Void> store(Account account, int month, List<Map.Entry<BilledCounter, Long>> totals) {
        Instant now = bills.billing.now();
        Flux<Event> parts = Flux.fromIterable(totals)
                .map(total -> UsageRow.of(total.getKey(), month, total.getValue(), null, now))
                .buffer(UsageFeed.BATCH)
                .index((part, rows) -> new Event(
                        Event.idOf(List.of("closed", account.tenant(), "" + month, "" + part)),
                        "period.closed",
                        now,
                        new UsageFeed.Data(rows, null)));
        List<ClosedPeriods.Line> lines = totals.stream()
                .map(total -> ClosedPeriods.Line.of(total.getKey(), total.getValue()))
                .toList();
        return (events == null ? Flux.empty() : parts.concatMap(event -> events.raise(event, bills.billing.worker)))
                .then(bills.billing.closed.add(
                        month, ClosedPeriods.Closed.of(lines, bills.counters().callerOf(account), now, false)));
    }

    private Mono<Bills.Read> amend(Bills.Read read, Function<Statement, Operation.@Nullable Amend> change) {
        return bills.billing
                .limiter
                .amend(read.statement(), change)
                .publishOn(bills.billing.worker)
                .map(after -> new Bills.Read(read.counter(), after));
    }
}
