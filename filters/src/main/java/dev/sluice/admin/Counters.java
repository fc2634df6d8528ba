package dev.sluice.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.count.Quota;
import dev.sluice.intervene.Intervention;
import dev.sluice.intervene.Interventions;
import dev.sluice.policy.By;
import dev.sluice.policy.FailureMode;
import dev.sluice.policy.Limit;
import dev.sluice.respond.Waits;
import dev.sluice.store.Operation;
import dev.sluice.store.Reading;
import dev.sluice.store.StoreException;
import dev.sluice.store.Verdict;
import java.time.Duration;
import java.time.Instant;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Reads and clears counters, a few at a time so that decisions keep their place in the store's queue. */
public final class Counters {
    private static final String SILENT = "the store does not answer, so it fails ";
    private static final int AT_ONCE = 128;
    private static final Duration DEADLINE = Duration.ofSeconds(60);

    private final Function<Operation.Inspect, Mono<Verdict>> store;
    private final Interventions interventions;
    private final FailureMode defaultMode;

    /** A store that gives no verdict leaves the figures out. */
    public Counters(
            Function<Operation.Inspect, Mono<Verdict>> store, Interventions interventions, FailureMode defaultMode) {
        this.defaultMode = defaultMode;
        this.store = store;
        this.interventions = interventions;
    }

    Interventions interventions() {
        return interventions;
    }

    /** For where the limits are worth showing even if the store does not answer. */
    List<CounterView> readIfPossible(List<Probe> probes) {
        try {
            return read(probes, null);
        } catch (StoreException e) {
            return probes.stream()
                    .map(probe -> view(probe, null, null, SILENT + modeOf(probe.limit())))
                    .toList();
        }
    }

    static boolean failsClosed(CounterView view) {
        return !view.shadow() && (SILENT + FailureMode.CLOSED).equals(view.note());
    }

    private FailureMode modeOf(Limit limit) {
        return requireNonNullElse(limit.onStoreFailure(), defaultMode);
    }

    /** Takes the month to give of monthly quotas, or null for this one. */
    List<CounterView> read(List<Probe> probes, @Nullable YearMonth month) {
        return inspect(probes, false, month);
    }

    /** The figures have what was used before, and what remains now. */
    List<CounterView> clear(List<Probe> probes) {
        return inspect(probes, true, null);
    }

    private List<CounterView> inspect(List<Probe> probes, boolean clear, @Nullable YearMonth month) {
        return requireNonNull(Flux.fromIterable(probes)
                .flatMapSequential(
                        probe -> Mono.justOrEmpty(probe.charge())
                                .flatMap(charge -> store.apply(new Operation.Inspect(charge, clear)))
                                .publishOn(Schedulers.boundedElastic())
                                .map(verdict -> view(probe, verdict, month))
                                .defaultIfEmpty(view(probe, null, null, probe.lacking())),
                        AT_ONCE)
                .collectList()
                .block(DEADLINE));
    }

    private CounterView view(Probe probe, Verdict verdict, @Nullable YearMonth wanted) {
        Quota quota = probe.limit().quota();
        YearMonth now = YearMonth.from(
                Instant.EPOCH.plus(verdict.time(), ChronoUnit.MICROS).atZone(ZoneOffset.UTC));
        if (wanted != null && !wanted.equals(now)) {
            if (!wanted.equals(now.minusMonths(1))) {
                throw new AdminException(
                        HttpStatus.NOT_FOUND, "Usage is kept for " + now + " and " + now.minusMonths(1) + " only");
            }
            return view(probe, wanted, new CounterView.Figures(verdict.lastMonth(), 0, 0, 0), null);
        }
        Reading reading = verdict.readings().get(0);
        boolean fits = requireNonNull(probe.charge()).canEverFit();
        long wait = fits ? reading.waitMicros() : quota.period().micros();
        return view(
                probe,
                quota.isMonthly() ? now : null,
                new CounterView.Figures(
                        verdict.used(), reading.remaining(), Waits.seconds(reading.resetMicros()), Waits.seconds(wait)),
                fits ? null : "the request can never fit");
    }

    private CounterView view(
            Probe probe, @Nullable YearMonth month, CounterView.@Nullable Figures figures, @Nullable String note) {
        Limit limit = probe.limit();
        Intervention override = interventions.overrideOf(limit, probe.caller());
        return new CounterView(
                probe.caller().tenant(),
                probe.caller().plan(),
                limit.name(),
                limit.inWords(),
                limit.by().stream().map(By::toString).collect(joining(", ")),
                probe.key(),
                limit.origin().toString(),
                limit.quota().shadow(),
                override == null ? null : override.until(),
                month == null ? null : month.toString(),
                limit.quota().capacity(),
                figures,
                note,
                probe.block() == null ? null : requireNonNull(probe.block()).id());
    }
}
