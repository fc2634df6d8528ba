package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Reading;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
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

    private final Function<Operation.Inspect, Mono<StoreResult>> store;
    private final Interventions interventions;
    private final FailureMode defaultMode;

    /** A store that gives no verdict leaves the figures out. */
    public Counters(
            Function<Operation.Inspect, Mono<StoreResult>> store,
            Interventions interventions,
            FailureMode defaultMode) {
        this.defaultMode = defaultMode;
        this.store = store;
        this.interventions = interventions;
    }

    Interventions interventions() {
        return interventions;
    }

    /** For where the limits are worth showing even if the store does not answer. */
    List<CounterView> readIfPossible(List<CounterRef> counterRefs) {
        try {
            return read(counterRefs, null);
        } catch (StoreException e) {
            return counterRefs.stream()
                    .map(counter -> view(counter, null, null, SILENT + modeOf(counter.limit())))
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
    List<CounterView> read(List<CounterRef> counterRefs, @Nullable YearMonth month) {
        return inspect(counterRefs, false, month);
    }

    /** The figures have what was used before, and what remains now. */
    List<CounterView> clear(List<CounterRef> counterRefs) {
        return inspect(counterRefs, true, null);
    }

    private List<CounterView> inspect(List<CounterRef> counterRefs, boolean clear, @Nullable YearMonth month) {
        return requireNonNull(Flux.fromIterable(counterRefs)
                .flatMapSequential(
                        counter -> Mono.justOrEmpty(counter.charge())
                                .flatMap(charge -> store.apply(new Operation.Inspect(charge, clear)))
                                .publishOn(Schedulers.boundedElastic())
                                .map(result -> view(counter, result, month))
                                .defaultIfEmpty(view(counter, null, null, counter.lacking())),
                        AT_ONCE)
                .collectList()
                .block(DEADLINE));
    }

    private CounterView view(CounterRef counter, StoreResult result, @Nullable YearMonth wanted) {
        Quota quota = counter.limit().quota();
        YearMonth now = YearMonth.from(
                Instant.EPOCH.plus(result.time(), ChronoUnit.MICROS).atZone(ZoneOffset.UTC));
        if (wanted != null && !wanted.equals(now)) {
            if (!wanted.equals(now.minusMonths(1))) {
                throw new AdminException(
                        HttpStatus.NOT_FOUND, "Usage is kept for " + now + " and " + now.minusMonths(1) + " only");
            }
            return view(counter, wanted, new CounterView.Figures(result.lastMonth(), 0, 0, 0), null);
        }
        Reading reading = result.readings().get(0);
        boolean fits = requireNonNull(counter.charge()).canEverFit();
        long wait = fits ? reading.waitMicros() : quota.period().micros();
        return view(
                counter,
                quota.isMonthly() ? now : null,
                new CounterView.Figures(
                        result.used(), reading.remaining(), Waits.seconds(reading.resetMicros()), Waits.seconds(wait)),
                fits ? null : "the request can never fit");
    }

    private CounterView view(
            CounterRef counter,
            @Nullable YearMonth month,
            CounterView.@Nullable Figures figures,
            @Nullable String note) {
        Limit limit = counter.limit();
        Intervention override = interventions.overrideOf(limit, counter.caller());
        return new CounterView(
                counter.caller().tenant(),
                counter.caller().plan(),
                limit.name(),
                limit.inWords(),
                limit.by().stream().map(By::toString).collect(joining(", ")),
                counter.key(),
                limit.origin().toString(),
                limit.quota().shadow(),
                override == null ? null : override.until(),
                month == null ? null : month.toString(),
                limit.quota().capacity(),
                figures,
                note,
                counter.block() == null ? null : requireNonNull(counter.block()).id());
    }
}
