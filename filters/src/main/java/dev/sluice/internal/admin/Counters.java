package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import java.time.Duration;
import java.time.Instant;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Reads and clears counters, a few at a time so that decisions keep their place in the store's queue. */
final class Counters {
    private static final String SILENT = "the store does not answer, so it fails ";
    private static final int AT_ONCE = 128;
    private static final Duration DEADLINE = Duration.ofSeconds(60);

    private final @Nullable RateLimiter limiter;
    private final Interventions interventions;
    private final FailureMode defaultMode;
    private final Instant now;

    /** What one command has read, so that all it says of a counter is from one moment. */
    private final Map<List<Object>, Mono<StoreResult>> read = new ConcurrentHashMap<>();

    /** Without a limiter, the figures are left out. */
    Counters(@Nullable RateLimiter limiter, Interventions interventions, FailureMode defaultMode, Instant now) {
        this.limiter = limiter;
        this.interventions = interventions;
        this.defaultMode = defaultMode;
        this.now = now;
    }

    /** The same without what has been read, for the next part of a long listing. */
    Counters afresh() {
        return new Counters(limiter, interventions, defaultMode, now);
    }

    /** The blocks and overrides that can be known to hold for this request. */
    Interventions interventionsFor(SyntheticRequest request) {
        return request.hasAddress() ? interventions : interventions.ofCallers();
    }

    /** What a plan would decide, as far as the charges tell whose counters are known and can be read. It spends nothing. */
    Decision decide(Plan plan, Predicate<Charge> isKnown) {
        try {
            return plan.decide(requireNonNull(Flux.fromIterable(plan.charges())
                    .filter(isKnown)
                    .flatMapSequential(
                            charge -> inspect(charge, false)
                                    .map(result -> new LimitStatus(
                                            charge, result.readings().get(0), result.time())),
                            AT_ONCE)
                    .collectList()
                    .block(DEADLINE)));
        } catch (StoreException e) {
            return plan.charges().stream()
                            .anyMatch(charge -> charge.limit().failureMode(defaultMode) == FailureMode.CLOSED)
                    ? new Decision.Unavailable("the store does not answer, and a limit fails closed", List.of())
                    : plan.decide(List.of());
        }
    }

    /** Reads the counters, or shows their limits without figures if the store does not answer. */
    List<CounterView> readIfPossible(List<CounterRef> counterRefs) {
        try {
            return read(counterRefs, null);
        } catch (StoreException e) {
            return counterRefs.stream()
                    .map(counter ->
                            view(counter, null, null, SILENT + counter.limit().failureMode(defaultMode)))
                    .toList();
        }
    }

    /** Reads the counters. For monthly quotas it takes the month, or null for this one. */
    List<CounterView> read(List<CounterRef> counterRefs, @Nullable YearMonth month) {
        return inspect(counterRefs, false, month);
    }

    /** Resets the counters. The figures have what was used before, and what remains now. */
    List<CounterView> clear(List<CounterRef> counterRefs) {
        return inspect(counterRefs, true, null);
    }

    private List<CounterView> inspect(List<CounterRef> counterRefs, boolean clear, @Nullable YearMonth month) {
        List<Optional<StoreResult>> results = requireNonNull(Flux.fromIterable(counterRefs)
                .flatMapSequential(
                        counter -> Mono.justOrEmpty(counter.charge())
                                .flatMap(charge -> inspect(charge, clear))
                                .singleOptional(),
                        AT_ONCE)
                .collectList()
                .block(DEADLINE));
        return IntStream.range(0, results.size())
                .mapToObj(i -> results.get(i)
                        .map(result -> view(counterRefs.get(i), result, month))
                        .orElseGet(() -> view(
                                counterRefs.get(i),
                                null,
                                null,
                                counterRefs.get(i).lacking())))
                .toList();
    }

    private Mono<StoreResult> inspect(Charge charge, boolean clear) {
        RateLimiter store = limiter;
        if (store == null) {
            return Mono.empty();
        }
        return clear
                ? store.reset(charge)
                : read.computeIfAbsent(
                        List.of(charge.counter(), charge.quota(), charge.cost()),
                        unused -> store.inspect(charge).cache());
    }

    private CounterView view(CounterRef counter, StoreResult result, @Nullable YearMonth wanted) {
        Quota quota = counter.limit().quota();

        YearMonth current = Period.monthOf(result.month());
        if (wanted != null && !wanted.equals(current)) {
            // A tenant's month may start after the calendar's, and has then not been used yet.
            boolean isToCome =
                    wanted.equals(current.plusMonths(1)) && !wanted.isAfter(YearMonth.from(now.atZone(ZoneOffset.MAX)));
            boolean isGone = wanted.isBefore(current.minusMonths(1));
            if (isGone
                    && !wanted.isBefore(
                            YearMonth.from(now.atZone(ZoneOffset.UTC)).minusMonths(1))) {
                // In the east a month ends early, which must not fail the export of all other tenants.
                return view(counter, wanted, null, "no longer kept");
            }
            if (!isToCome && !wanted.equals(current.minusMonths(1))) {
                throw new AdminException(
                        HttpStatus.NOT_FOUND,
                        "Usage is kept for " + current + " and " + current.minusMonths(1) + " only");
            }
            return view(counter, wanted, figures(counter.limit(), isToCome ? 0 : result.lastMonth(), 0, 0, 0), null);
        }
        Reading reading = result.readings().get(0);
        boolean fits = requireNonNull(counter.charge()).canEverFit();
        long wait = (fits ? reading : Reading.neverFitting(quota)).waitMicros();
        return view(
                counter,
                quota.isMonthly() ? current : null,
                figures(counter.limit(), result.used(), reading.remaining(), reading.resetMicros(), wait),
                fits ? null : "the request can never fit");
    }

    private static CounterView.Figures figures(
            Limit limit, long used, long remaining, long resetMicros, long waitMicros) {
        Cost cost = limit.cost();
        return new CounterView.Figures(
                cost.decimal(used),
                cost.decimal(remaining),
                cost.decimal(Math.max(0, used - limit.quota().capacity())),
                Waits.seconds(resetMicros),
                Waits.seconds(waitMicros));
    }

    private CounterView view(
            CounterRef counter,
            @Nullable YearMonth month,
            CounterView.@Nullable Figures figures,
            @Nullable String note) {
        Limit limit = counter.limit();
        Charge charge = counter.charge();
        Intervention override = interventions.overrideOf(limit, counter.caller(), now);
        return new CounterView(
                counter.caller().tenant(),
                counter.caller().plan(),
                limit.name(),
                limit.inWords(),
                limit.by().stream().map(By::toString).collect(joining(", ")),
                charge == null ? null : charge.counter().id(),
                limit.perTenant() ? counter.caller().tenant() : null,
                counter.key(),
                counter.subject(),
                limit.origin().toString(),
                limit.quota().shadow(),
                limit.quota().mode() == Mode.SOFT,
                override == null ? null : override.until(),
                month == null ? null : month.toString(),
                limit.cost().units(),
                limit.cost().decimal(limit.quota().capacity()),
                figures,
                note,
                counter.block() == null ? null : requireNonNull(counter.block()).id());
    }
}
