package dev.sluice.internal.billing;

import dev.sluice.internal.events.Event;
import dev.sluice.internal.events.Events;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Closes a tenant's last period. It first closes each ledger, after which late usage goes to the open period. Then it raises the event, and
 * last stores the figures. So whatever fails in between, the next attempt gives the same figures under the same id.
 *
 * @param events null if the feed is off
 */
record PeriodCloser(@Nullable Events events, Bills bills) {
    /** How long after its end a period is closed, so that replicas can first send what they owe it. */
    static final long GRACE_MICROS = TimeUnit.MINUTES.toMicros(5);

    /** Does nothing if the period is closed, has no usage, or has only just ended. It fails if the store does. */
    Mono<Void> close(Account account) {
        int byItsCalendar = bills.monthOf(account) - 1;
        return bills.billing
                .closed
                .get(byItsCalendar, account.tenant())
                .hasElement()
                .filter(isClosed -> !isClosed)
                .flatMap(isOpen -> bills.read(account))
                .flatMap(counters -> close(account, counters));
    }

    /** After a change of calendar, a tenant's counters keep to the period that they were in. */
    private Mono<Void> close(Account account, List<Bills.Read> counters) {
        int month = counters.stream()
                        .mapToInt(read -> read.statement().month())
                        .min()
                        .orElse(0)
                - 1;
        List<Bills.Read> used = counters.stream()
                .filter(read -> read.statement().totals().covers(month) && bills.billed(read, month) > 0)
                .toList();
        if (used.isEmpty()
                || bills.billing.clock.nowMicros()
                        < bills.periodOf(account).windowStart(bills.billing.clock.nowMicros()) + GRACE_MICROS) {
            return Mono.empty();
        }
        return Flux.fromIterable(counters)
                .filter(read -> read.statement().totals().covers(month)
                        && (!read.counter().records().isEmpty() || bills.billed(read, month) > 0))
                .concatMap(read -> bills.billing
                        .limiter
                        .amend(
                                read.statement(),
                                now -> now.isClosed(month)
                                        ? null
                                        : now.closing(month, bills.billed(new Bills.Read(read.counter(), now), month)))
                        .map(closed -> new Bills.Read(read.counter(), closed)))
                .filter(read -> bills.billed(read, month) > 0)
                .collectList()
                .publishOn(bills.billing.worker)
                .filter(closed -> !closed.isEmpty())
                .flatMap(closed -> store(account, month, closed));
    }

    private Mono<Void> store(Account account, int month, List<Bills.Read> counters) {
        Instant now = bills.billing.clock.now();
        List<ClosedPeriods.Line> lines = counters.stream()
                .map(read -> ClosedPeriods.Line.of(bills.asItWasIn(month, read), bills.billed(read, month)))
                .toList();
        Flux<Event> parts = Flux.fromIterable(counters)
                .map(read -> UsageRow.of(bills.asItWasIn(month, read), month, bills.billed(read, month), null, now))
                .buffer(UsageFeed.BATCH)
                .index((part, rows) -> new Event(
                        Event.idOf(List.of("closed", account.tenant(), "" + month, "" + part)),
                        "period.closed",
                        now,
                        new UsageFeed.Data(rows, null)));
        Mono<Void> raise = events == null
                ? Mono.empty()
                : parts.concatMap(event -> events.raise(event, bills.billing.worker))
                        .then();
        return bills.billing
                .closed
                .get(month, account.tenant())
                .switchIfEmpty(raise.then(Mono.defer(() -> bills.billing.closed.add(
                                month,
                                ClosedPeriods.Closed.of(lines, bills.counters().callerOf(account), now, false))))
                        .then(Mono.empty()))
                .then();
    }
}
