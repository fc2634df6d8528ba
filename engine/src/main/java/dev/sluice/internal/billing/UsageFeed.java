package dev.sluice.internal.billing;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.sluice.internal.events.Event;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.ledger.Statement;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Reports each counter whose total has changed since its last report. A ledger remembers what was reported once the event is queued. */
record UsageFeed(Events events, Bills bills) {
    /** The most counters in one event. */
    static final int BATCH = 50;

    /**
     * What the feed's events say.
     *
     * @param dataLost null unless totals may be short, since a loss at about this time is neither restored nor acknowledged
     */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Data(
            List<UsageRow> usage,
            @JsonProperty("data_lost") @Nullable Instant dataLost) {}

    private record Moved(Bills.Read read, int month, long total) {}

    /** Reports on these counters. It fails if the store does. */
    Mono<Void> report(Flux<Bills.Read> counters, @Nullable DataLoss loss) {
        return counters.concatMapIterable(read -> movesOf(read).toList())
                .buffer(BATCH)
                .concatMap(
                        batch -> events.raise(eventOf(batch, loss), bills.billing.worker)
                                .thenMany(Flux.fromIterable(batch).flatMap(this::noteAsReported))
                                .then()
                                .publishOn(bills.billing.worker),
                        1)
                .then();
    }

    private Stream<Moved> movesOf(Bills.Read read) {
        int current = read.statement().month();
        return Stream.of(current - 1, current)
                .map(month -> new Moved(read, month, bills.billed(read, month)))
                .filter(moved -> read.statement().isUnreported(moved.month(), moved.total()));
    }

    private Event eventOf(List<Moved> batch, @Nullable DataLoss loss) {
        List<UsageRow> rows = batch.stream()
                .map(moved -> bills.rowOf(moved.read(), moved.month()))
                .toList();
        String id = Event.idOf(rows.stream()
                .map(row -> row.counter() + " " + row.period() + " " + row.asOf())
                .toList());
        return new Event(
                id, "usage.reported", bills.billing.clock.now(), new Data(rows, loss == null ? null : loss.after()));
    }

    /** If the store has lost the counter meanwhile, its new count is still to be reported. */
    private Mono<Statement> noteAsReported(Moved moved) {
        long since = moved.read().statement().ledger().since();
        return bills.billing.limiter.amend(
                moved.read().statement(),
                now -> now.ledger().since() == since ? now.reporting(moved.month(), moved.total()) : null);
    }
}
