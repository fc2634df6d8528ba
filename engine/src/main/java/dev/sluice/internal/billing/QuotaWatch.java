package dev.sluice.internal.billing;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Raises an event once for each counter, period and threshold, over all replicas. A request only notes that a counter is
 * worth a look. A background task then reads it from the store, since a request may have seen a reserve or the local
 * fallback, and the first replica to claim the event raises it.
 */
public final class QuotaWatch implements RequestListener, AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(QuotaWatch.class);
    private static final Duration LOOK_INTERVAL = Duration.ofMillis(250);
    private static final int MAX_NOTED = 50_000;
    private static final int MAX_REMEMBERED = 100_000;
    private static final int AT_ONCE = 32;

    /** The threshold of running out, which comes after every percentage. */
    private static final int EXHAUSTED = 101;

    private record PendingCheck(
            Charge charge, Caller caller, @Nullable String subject) {}

    /** The thresholds that are known to have been raised, until the end of their period. */
    private record Raised(Set<Integer> thresholds, long until) {}

    private final RateLimiter limiter;
    private final MapStore claims;
    private final TimeSource clock;
    private final Consumer<QuotaEvent> sink;
    private final Map<Counter, PendingCheck> noted = new ConcurrentHashMap<>();
    private final Cache<Counter, Raised> raised = Caffeine.newBuilder()
            .maximumSize(MAX_REMEMBERED)
            .executor(Runnable::run)
            .build();

    /** The claim on each event that the store has not answered yet. A retry repeats it, in case it was taken. */
    private final Map<String, String> unanswered = Caffeine.newBuilder()
            .maximumSize(MAX_NOTED)
            .executor(Runnable::run)
            .<String, String>build()
            .asMap();

    public QuotaWatch(RateLimiter limiter, MapStore claims, TimeSource clock, Consumer<QuotaEvent> sink) {
        this.limiter = limiter;
        this.claims = claims;
        this.clock = clock;
        this.sink = sink;
    }

    public QuotaWatch start(BackgroundScheduler scheduler) {
        scheduler.repeat("quota events", LOOK_INTERVAL, this::look);
        return this;
    }

    @Override
    public void decided(DecisionEvent event) {
        for (LimitStatus status : event.decision().statuses()) {
            Reading reading = status.reading();
            if ((reading.remaining() == 0
                            || reading.isExceeded()
                            || !status.limit().warnAt().isEmpty())
                    && isWatched(status.charge(), event.caller())
                    && status.charge().canEverFit()
                    // A reserve of tokens may be the whole limit. Its call is looked at when it ends.
                    && (reading.isExceeded() || !(status.limit().cost() instanceof Cost.PerToken))) {
                note(
                        status.charge(),
                        reached(status.charge(), status.charge().quota().capacity() - reading.remaining(), reading),
                        event);
            }
        }
    }

    /** A late cost can pass a threshold with no request after it. */
    @Override
    public void ended(RequestSummary summary) {
        summary.decisions().forEach(this::settled);
    }

    private void settled(DecisionEvent event) {
        for (Charge charge : event.charges()) {
            if (charge.limit().cost() instanceof Cost.Measured
                    && event.decision() instanceof Decision.Admitted
                    && isWatched(charge, event.caller())) {
                note(
                        charge,
                        IntStream.concat(
                                charge.limit().warnAt().stream().mapToInt(percent -> percent), IntStream.of(EXHAUSTED)),
                        event);
            }
        }
    }

    private void note(Charge charge, IntStream thresholds, DecisionEvent event) {
        if (!thresholds.allMatch(raisedOf(charge)::contains) && noted.size() < MAX_NOTED) {
            noted.put(
                    charge.counter(),
                    new PendingCheck(
                            charge,
                            event.caller(),
                            Subjects.describe(charge.limit(), event.request(), event.caller())));
        }
    }

    /** Only known callers and global counters raise events, or anyone could flood them. */
    private static boolean isWatched(Charge charge, Caller caller) {
        Limit limit = charge.limit();
        boolean wantsEvents =
                !limit.warnAt().isEmpty() || (limit.perTenant() && limit.quota().isBudget());
        return wantsEvents
                && !limit.quota().shadow()
                && !limit.isMeter()
                && (!limit.perTenant() || !caller.equals(Caller.ANONYMOUS));
    }

    /** A quota has run out when nothing is left, or when less than a tenth is and a request does not fit. */
    private static IntStream reached(Charge charge, long used, Reading reading) {
        long capacity = charge.quota().capacity();
        return IntStream.concat(
                charge.limit().warnAt().stream()
                        .mapToInt(percent -> percent)
                        .filter(percent -> used * 100 >= capacity * percent),
                used >= capacity || (reading.isExceeded() && 10 * used > 9 * capacity)
                        ? IntStream.of(EXHAUSTED)
                        : IntStream.empty());
    }

    private Set<Integer> raisedOf(Charge charge) {
        Raised known = raised.getIfPresent(charge.counter());
        return known != null && clock.nowMicros() < known.until() ? known.thresholds() : Set.of();
    }

    /** What the store does not answer about is looked at again. The pause lets late costs reach it first. */
    private void look() throws InterruptedException {
        List<PendingCheck> checks = List.copyOf(noted.keySet()).stream()
                .map(noted::remove)
                .filter(Objects::nonNull)
                .toList();
        try {
            Thread.sleep(checks.isEmpty() ? 0 : LOOK_INTERVAL.toMillis());
            lookAt(checks);
        } catch (InterruptedException stopping) {
            checks.forEach(check -> noted.putIfAbsent(check.charge().counter(), check));
            throw stopping;
        }
    }

    private void lookAt(List<PendingCheck> checks) {
        AtomicBoolean failing = new AtomicBoolean();
        Flux.fromIterable(checks)
                .flatMap(
                        check -> (failing.get()
                                        ? Mono.<Void>error(StoreException.timeout(LOOK_INTERVAL))
                                        : lookAt(check))
                                .onErrorResume(StoreException.class, error -> {
                                    failing.set(true);
                                    noted.putIfAbsent(check.charge().counter(), check);
                                    return Mono.empty();
                                }),
                        AT_ONCE)
                .blockLast();
    }

    private Mono<Void> lookAt(PendingCheck check) {
        // A reserve that does not fit says little of what is left.
        Charge charge = check.charge().limit().cost() instanceof Cost.Measured
                ? check.charge().withCost(1)
                : check.charge();
        return limiter.inspect(charge).flatMap(result -> {
            long until = endOfThePeriod(charge.quota(), result);
            Set<Integer> before = raisedOf(charge);
            return Flux.fromStream(
                            reached(charge, result.used(), result.readings().get(0))
                                    .filter(threshold -> !before.contains(threshold))
                                    .boxed())
                    .concatMap(threshold -> claim(eventOf(check, threshold, until, result), until - result.time())
                            .doOnSuccess(done -> raised.put(
                                    charge.counter(),
                                    new Raised(
                                            Stream.concat(raisedOf(charge).stream(), Stream.of(threshold))
                                                    .collect(Collectors.toUnmodifiableSet()),
                                            until))))
                    .then();
        });
    }

    private Mono<Void> claim(QuotaEvent event, long microsLeft) {
        String claim =
                unanswered.computeIfAbsent(event.id(), id -> UUID.randomUUID().toString());
        return claims.putIfAbsent(
                        "event:" + event.id(),
                        "by",
                        claim,
                        Duration.of(microsLeft, ChronoUnit.MICROS).plusDays(1))
                .doOnNext(first -> {
                    unanswered.remove(event.id());
                    if (first.equals(claim)) {
                        sink.accept(event);
                    }
                })
                .then();
    }

    /** A fixed window's end is the store's to say. For other algorithms, time is cut into periods. */
    private static long endOfThePeriod(Quota quota, StoreResult result) {
        long reset = result.readings().get(0).resetMicros();
        return quota.algorithm() == Algorithm.FIXED_WINDOW && quota.blockMicros() == 0 && reset > 0
                ? result.time() + reset
                : quota.period().windowEnd(result.time());
    }

    private static QuotaEvent eventOf(PendingCheck check, int threshold, long until, StoreResult result) {
        Limit limit = check.charge().limit();
        Caller caller = limit.perTenant() ? check.caller() : Caller.ANONYMOUS;
        Instant time = Instant.EPOCH.plus(result.time(), ChronoUnit.MICROS);
        return new QuotaEvent(
                "evt_"
                        + Digests.of(List.of(check.charge().counter().id(), "" + until, "" + threshold))
                                .substring(0, 24),
                threshold == EXHAUSTED ? "quota.exhausted" : "quota.warning",
                time,
                new QuotaEvent.Data(
                        caller.tenant(),
                        limit.perTenant() ? caller.plan() : null,
                        limit.name(),
                        limit.keyOf(caller),
                        check.subject(),
                        limit.quota().isMonthly()
                                ? Period.monthOf(result.month()).toString()
                                : null,
                        threshold == EXHAUSTED ? null : threshold,
                        limit.cost().decimal(result.used()),
                        limit.cost().decimal(limit.quota().capacity()),
                        limit.cost().units(),
                        !limit.quota().canRefuse(),
                        time.plus(result.readings().get(0).resetMicros(), ChronoUnit.MICROS)));
    }

    @Override
    public void close() {
        List<PendingCheck> last = List.copyOf(noted.values());
        noted.clear();
        lookAt(last);
        if (!noted.isEmpty()) {
            log.warn(
                    "Stopping before the store is back. {} counters may have had an event, which their next request will raise",
                    noted.size());
        }
    }
}
