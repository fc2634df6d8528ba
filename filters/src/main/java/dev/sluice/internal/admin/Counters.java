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
import dev.sluice.internal.algorithm.Totals;
import dev.sluice.internal.billing.Bills;
import dev.sluice.internal.billing.UsageRow;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.ledger.SavedTotal;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Reads and clears counters, a few at a time so that decisions keep their place in the store's queue. */
final class Counters {
    private static final String SILENT = "the store does not answer, so ";
    private static final int AT_ONCE = 128;
    private static final Duration DEADLINE = Duration.ofSeconds(60);

    private final @Nullable RateLimiter limiter;
    private final Interventions interventions;
    private final FailureMode defaultMode;
    private final Instant now;

    /** Null unless the figures are for a bill, which has what resets have given back too. */
    private final @Nullable Bills bills;

    private final @Nullable DataLoss loss;

    /** What one command has read, so that all it says of a counter is from one moment. */
    private final Map<List<Object>, Mono<StoreResult>> read = new ConcurrentHashMap<>();

    /** Without a limiter, the figures are left out. */
    Counters(@Nullable RateLimiter limiter, Interventions interventions, FailureMode defaultMode, Instant now) {
        this(limiter, interventions, defaultMode, now, null, null);
    }

    private Counters(
            @Nullable RateLimiter limiter,
            Interventions interventions,
            FailureMode defaultMode,
            Instant now,
            @Nullable Bills bills,
            @Nullable DataLoss loss) {
        this.bills = bills;
        this.loss = loss;
        this.limiter = limiter;
        this.interventions = interventions;
        this.defaultMode = defaultMode;
        this.now = now;
    }

    /** The same for a part of a report of usage, without what has been read. */
    Counters forABill(Bills of, @Nullable DataLoss unrestored) {
        return new Counters(limiter, interventions, defaultMode, now, of, unrestored);
    }

    Predicate<Limit> overriding(Caller caller) {
        return interventions.overriding(caller, now);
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
                    .map(counter -> view(
                            counter,
                            null,
                            null,
                            null,
                            SILENT
                                    + switch (counter.limit().failureMode(defaultMode)) {
                                        case LOCAL -> "each replica counts for itself";
                                        case OPEN -> "it admits every request";
                                        case CLOSED -> "its requests get a 503";
                                    }))
                    .toList();
        }
    }

    /** Reads the counters. For monthly quotas it takes the month, or null for this one. */
    List<CounterView> read(List<CounterRef> counterRefs, @Nullable Integer month) {
        return inspect(counterRefs, false, month, Set.of());
    }

    /** Resets the counters. The figures have what was used before, and what remains now. The note says if one was refusing. */
    List<CounterView> clear(List<CounterRef> counterRefs) {
        Set<String> refusing = read(counterRefs, null).stream()
                .filter(CounterView::refuses)
                .map(view -> requireNonNull(view.counter()))
                .collect(Collectors.toSet());
        return inspect(counterRefs, true, null, refusing);
    }

    private List<CounterView> inspect(
            List<CounterRef> counterRefs, boolean clear, @Nullable Integer month, Set<String> wereRefusing) {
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
                        .map(result -> view(counterRefs.get(i), result, month, wereRefusing))
                        .orElseGet(() -> view(
                                counterRefs.get(i),
                                null,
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

    /** A line of a tenant's bill. */
    CounterView view(Bills.Line line, int month) {
        UsageRow row = line.row();
        Limit limit = line.counter().limit();
        return row == null
                ? view(CounterRef.of(line.counter(), limit), month, null, null, "no longer kept")
                : view(
                        CounterRef.of(line.counter(), limit),
                        Period.numberOf(row.period()),
                        CounterView.Figures.of(limit, limit.cost().amountOf(row.used()), line.reading()),
                        CounterView.Saved.of(row),
                        row.closed() == null ? null : "closed");
    }

    /** Only a tenant's periods are closed and kept. Any other counter has its month and the one before. */
    private CounterView view(
            CounterRef counter, StoreResult result, @Nullable Integer wanted, Set<String> wereRefusing) {
        Limit limit = counter.limit();
        Charge charge = requireNonNull(counter.charge());
        int current = (int) result.month();
        int month = wanted == null || limit.quota().isLifetime() ? current : wanted;
        if (month < current - 1) {
            throw new AdminException(
                    HttpStatus.NOT_FOUND,
                    "Usage of that counter is kept for " + Period.nameOf(current) + " and " + Period.nameOf(current - 1)
                            + " only");
        }
        Reading reading = result.readings().get(0);
        long used = month == current ? result.used() : month < current ? result.lastMonth() : 0;
        Totals totals = reading.totals();
        CounterView.Saved saved = null;
        if (bills != null && totals != null) {
            SavedTotal total = SavedTotal.of(totals, month, result.time());
            used = total.billed() + bills.formerResets(charge.counter().id(), limit.cost(), total.month());
            saved = CounterView.Saved.of(total, limit.cost(), counter.caller());
        }
        Reading shown = charge.canEverFit()
                ? reading
                : new Reading(
                        reading.remaining(),
                        reading.resetMicros(),
                        0,
                        Reading.neverFitting(limit.quota()).waitMicros(),
                        0);
        return view(
                counter,
                limit.quota().isOnTheBill() ? month : null,
                CounterView.Figures.of(limit, used, month == current ? shown : null),
                saved,
                new LimitStatus(charge, shown, result.time()).needsCredit()
                        ? "needs credit"
                        : !charge.canEverFit()
                                ? "the request can never fit"
                                : reading.reserved() > 0 && !limit.isMeter()
                                        ? "running requests have reserved "
                                                + limit.cost().inWords(reading.reserved())
                                        : wereRefusing.contains(charge.counter().id())
                                                ? CounterView.WAS_REFUSING
                                                : null);
    }

    private CounterView view(
            CounterRef counter,
            @Nullable Integer month,
            CounterView.@Nullable Figures figures,
            CounterView.@Nullable Saved saved,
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
                limit.teamOf(counter.caller()),
                counter.key(),
                counter.subject(),
                override == null
                        ? limit.origin() + (limit.origin().cameWithACaller() ? ", as last seen" : "")
                        : "the override " + override.id(),
                limit.quota().shadow(),
                limit.quota().mode() == Mode.SOFT && !limit.isMeter(),
                override == null ? null : override.until(),
                month == null ? null : Period.nameOf(month),
                limit.cost().units(),
                limit.isMeter() ? null : limit.cost().decimal(limit.quota().capacity()),
                figures,
                note,
                counter.block() == null ? null : requireNonNull(counter.block()).id(),
                saved,
                loss == null ? null : loss.after());
    }
}
