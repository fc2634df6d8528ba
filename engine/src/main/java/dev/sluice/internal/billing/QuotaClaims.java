package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Totals;
import dev.sluice.internal.events.Event;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Sees to it that one replica raises each event of a quota. An event can be raised again once the quota has another size or has been reset. */
final class QuotaClaims {
    /** The threshold of running out, which comes after every percentage. */
    static final int EXHAUSTED = 101;

    private static final int MAX_UNANSWERED = 10_000;

    /**
     * What an event says.
     *
     * @param period the month for a monthly quota, or "lifetime"
     * @param percent the threshold of a warning
     * @param resets when all of the quota is back; null for credit
     */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Data(
            @Nullable String tenant,
            @Nullable String plan,
            String limit,
            @Nullable String team,
            @Nullable String key,
            @Nullable String subject,
            @Nullable String period,
            @Nullable Integer percent,
            BigDecimal used,
            BigDecimal capacity,
            String unit,
            boolean soft,
            @Nullable Instant resets) {}

    private final MapStore store;
    private final Events events;
    private final Scheduler worker;

    /** The claim on each event that the store has not answered yet. A retry repeats it, in case it was taken. */
    private final Map<String, String> unanswered = Caffeine.newBuilder()
            .maximumSize(MAX_UNANSWERED)
            .executor(Runnable::run)
            .<String, String>build()
            .asMap();

    QuotaClaims(MapStore store, Events events, Scheduler worker) {
        this.worker = worker;
        this.store = store;
        this.events = events;
    }

    /** A fixed window's end is the store's to say. For other algorithms, time is cut into periods. */
    static long endOfThePeriod(Quota quota, StoreResult result) {
        long reset = result.readings().get(0).resetMicros();
        return quota.algorithm() == Algorithm.FIXED_WINDOW && quota.blockMicros() == 0 && reset > 0
                ? result.time() + reset
                : quota.period().windowEnd(result.time());
    }

    /** Notes the reset of a counter without a ledger. A ledger knows of its own. */
    Mono<Void> noteReset(Charge charge, long time) {
        long until = charge.quota().period().windowEnd(time);
        return charge.hasLedger()
                ? Mono.empty()
                : store.putAll(resetsOf(charge), Map.of("" + until, "" + time), lifetime(until, time));
    }

    /** Raises an event, unless it has been raised. It is queued before it is claimed, so that no failure in between can lose it. */
    Mono<Void> raise(QuotaWatch.Check check, int threshold, StoreResult result) {
        Charge charge = check.charge();
        long until = endOfThePeriod(charge.quota(), result);
        Duration kept = lifetime(until, result.time());
        String first = Event.idOf(List.of(charge.counter().id(), "" + until, "" + threshold));
        String map = "event:" + first;
        Totals totals = result.readings().get(0).totals();
        Mono<String> lastReset = totals != null
                ? Mono.just("" + totals.returned())
                : store.get(resetsOf(charge), "" + charge.quota().period().windowEnd(result.time()))
                        .defaultIfEmpty("0");
        return lastReset
                .map(reset -> charge.quota().capacity() + "/" + reset)
                .flatMap(terms -> ifUnclaimed(map, terms, kept))
                .publishOn(worker)
                .flatMap(terms -> {
                    Data data = dataOf(check, threshold, result);
                    Event event = new Event(
                            Event.idOf(List.of(first, terms)),
                            threshold == EXHAUSTED ? "quota.exhausted" : "quota.warning",
                            TimeSource.instantOf(result.time()),
                            data);
                    String claim = unanswered.computeIfAbsent(
                            map + terms, id -> UUID.randomUUID().toString());
                    return events.queue(event)
                            .then(store.putIfAbsent(map, terms, claim, kept))
                            .publishOn(worker)
                            .doOnNext(winner -> {
                                unanswered.remove(map + terms);
                                if (winner.equals(claim)) {
                                    events.log(event, data.limit(), requireNonNullElse(data.plan(), ""));
                                }
                            });
                })
                .then();
    }

    /**
     * Gives the terms, unless their event has been claimed. Release 0.2 claimed the field {@code by}, whatever the quota's terms were. Such a claim
     * stands for the terms that are seen first.
     */
    private Mono<String> ifUnclaimed(String map, String terms, Duration kept) {
        return store.putIfAbsent(map, "by", "", kept)
                .flatMap(by -> by.isEmpty() ? Mono.just("") : store.putIfAbsent(map, "terms", terms, kept))
                .filter(claimed -> !claimed.equals(terms))
                .flatMap(other -> store.get(map, terms).singleOptional())
                .filter(claim -> claim.isEmpty() || claim.get().equals(unanswered.get(map + terms)))
                .map(open -> terms);
    }

    private static String resetsOf(Charge charge) {
        return "reset:" + charge.counter().id();
    }

    private static Duration lifetime(long until, long now) {
        return Duration.of(until - now, ChronoUnit.MICROS).plusDays(1);
    }

    private static Data dataOf(QuotaWatch.Check check, int threshold, StoreResult result) {
        Limit limit = check.charge().limit();
        Caller caller = limit.perTenant() ? check.caller() : Caller.ANONYMOUS;
        return new Data(
                caller.tenant(),
                limit.perTenant() ? caller.plan() : null,
                limit.name(),
                limit.teamOf(caller),
                limit.keyOf(caller),
                check.subject(),
                limit.quota().isOnTheBill() ? Period.nameOf(result.month()) : null,
                threshold == EXHAUSTED ? null : threshold,
                limit.cost().decimal(result.used()),
                limit.cost().decimal(limit.quota().capacity()),
                limit.cost().units(),
                !limit.quota().canRefuse(),
                limit.quota().isLifetime()
                        ? null
                        : TimeSource.instantOf(
                                result.time() + result.readings().get(0).resetMicros()));
    }
}
