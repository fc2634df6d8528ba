package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.billing.Billing;
import dev.sluice.internal.billing.Bills;
import dev.sluice.internal.billing.Restorer;
import dev.sluice.internal.billing.UsageRow;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.events.Outbox;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.limiter.Losses;
import dev.sluice.internal.store.StoreException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.json.JsonMapper;

/** Carries out the commands that export and restore usage. */
public record BillCommands(Billing billing, Losses losses, Events events) {
    /** The header of an export from which usage may be missing. It says why in words. */
    public static final String DATA_LOST = "X-Sluice-Data-Lost";

    /**
     * What a check or a restoration has done.
     *
     * @param invalid the position of a row that cannot be restored, in which case nothing has changed
     * @param time the store's
     * @param lostAfter when a loss began that is neither restored nor acknowledged; null if there is none
     */
    public record Restored(
            Map<Restorer.Result, Long> rows,
            @Nullable Integer invalid,
            @Nullable String why,
            Instant time,
            @Nullable Instant lostAfter) {}

    /** An export is cut off if the store loses data while it is made. */
    UsageExport export(Arguments arguments, CounterCommands commands, boolean asCsv) {
        arguments.allow(CallerArguments.ARGUMENTS + " limit " + UsageSpan.ARGUMENTS);
        DataLoss loss = losses.open().block();
        UsageExport export = UsageExport.of(new UsageReport(arguments, commands, open(), loss), asCsv, loss);
        Mono<String> lostMeanwhile = losses.open()
                .filter(found -> loss == null)
                .flatMap(found -> Mono.error(new AdminException(HttpStatus.SERVICE_UNAVAILABLE, found.inWords())));
        return new UsageExport(export.type(), export.parts().concatWith(lostMeanwhile), loss);
    }

    Restored restore(Call call) {
        Arguments arguments = call.arguments().allow("row check guessed reason");
        boolean onlyChecks = arguments.isOn("check");
        List<UsageRow> rows =
                arguments.all("row").stream().map(BillCommands::row).toList();
        DataLoss loss = losses.open().block();
        Instant lostAfter = loss == null ? null : loss.after();
        Restorer restorer = new Restorer(open());
        try {
            Map<Restorer.Result, Long> done = requireNonNull((onlyChecks
                            ? restorer.check(rows, arguments.isOn("guessed")).thenMany(Flux.<Restorer.Result>empty())
                            : restorer.restore(rows))
                    .collect(Collectors.groupingBy(result -> result, TreeMap::new, Collectors.counting()))
                    .block());
            if (!onlyChecks) {
                Audit.write("restore-usage", call, done);
            }
            return new Restored(done, null, null, billing.now(), lostAfter);
        } catch (Restorer.InvalidRowException e) {
            return new Restored(Map.of(), e.index(), e.getMessage(), billing.now(), lostAfter);
        }
    }

    /** With the argument {@code after}, it acknowledges only the loss of that time, and not one that has come since. */
    Restored acknowledge(Call call) {
        String after = call.arguments().allow("after reason").get("after");
        DataLoss loss = losses.open()
                .filter(open -> after == null || open.after().toString().equals(after))
                .block();
        if (loss != null) {
            losses.acknowledge().block();
            Audit.write("acknowledge-loss", call, "between " + loss.after() + " and " + loss.before());
        }
        return new Restored(Map.of(), null, null, billing.now(), loss == null ? null : loss.after());
    }

    /** What is wrong with the bills or their events, as far as the store tells. */
    List<String> findings(boolean isStoreSilent) {
        String lost = isStoreSilent
                ? null
                : losses.open()
                        .map(DataLoss::inWords)
                        .onErrorComplete(StoreException.class)
                        .block();
        Outbox outbox = events.outbox();
        return Stream.of(lost, outbox == null ? null : outbox.finding())
                .filter(Objects::nonNull)
                .toList();
    }

    long undeliveredEvents() {
        return events.outbox() == null ? 0 : events.outbox().waiting();
    }

    UsageSummary summary(Arguments arguments, CounterCommands commands) {
        return UsageSummary.of(arguments, commands, open(), losses);
    }

    private Bills open() {
        return billing.open()
                .blockOptional()
                .orElseThrow(() -> new AdminException(HttpStatus.SERVICE_UNAVAILABLE, RequestLifecycle.NO_POLICY));
    }

    private static UsageRow row(String json) {
        try {
            return Optional.ofNullable(JsonMapper.shared().readValue(json, UsageRow.class))
                    .orElseThrow(() -> AdminException.wrongUsage("row: expected a row of the feed"));
        } catch (JacksonException e) {
            throw AdminException.wrongUsage("row: expected a row of the feed (" + e.getOriginalMessage() + ")");
        }
    }
}
