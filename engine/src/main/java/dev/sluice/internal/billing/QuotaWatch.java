package dev.sluice.internal.billing;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Finds the quotas whose settled usage has reached a threshold. A request only notes that a counter is worth a look. A background task
 * then reads it from the store, since the request may have seen the local fallback, or a charge that is then given back.
 */
public final class QuotaWatch implements RequestListener, AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(QuotaWatch.class);
    private static final Duration LOOK_INTERVAL = Duration.ofMillis(250);
    private static final int MAX_NOTED = CacheBudget.MAX_UNSENT_COUNTERS / 2;
    private static final int MAX_REMEMBERED = 100_000;
    private static final int BYTES_OF_AN_ENTRY = 300;
    private static final int AT_ONCE = 32;

    /** How long an event is known to have been raised. The store may lose its claim together with the undelivered event. */
    private static final long REMEMBERED_MICROS = TimeUnit.MINUTES.toMicros(10);

    /** A counter to look at. {@code wasRefused} is true if its usage alone has refused a request. */
    record Check(Charge charge, Caller caller, @Nullable String subject, boolean wasRefused, long notedNanos) {}

    /** The highest threshold that has been raised for a quota of this size. */
    private record Raised(int threshold, long capacity, long until) {}

    private final RateLimiter limiter;
    private final QuotaClaims claims;
    private final TimeSource clock;
    private final Map<Counter, Check> noted = new ConcurrentHashMap<>();
    private final Cache<Counter, Raised> raised = Caffeine.newBuilder()
            .maximumSize(MAX_REMEMBERED)
            .executor(Runnable::run)
            .build();

    /** The credit that the latest decision on a counter had. A request that began before a top-up must not find it used up. */
    private final Cache<Counter, Limit> credit = Caffeine.newBuilder()
            .maximumSize(MAX_REMEMBERED)
            .executor(Runnable::run)
            .build();

    public QuotaWatch(RateLimiter limiter, MapStore claims, TimeSource clock, Events events, Scheduler worker) {
        this.limiter = limiter;
        this.claims = new QuotaClaims(claims, events, worker);
        this.clock = clock;
        limiter.losses().whenFound(raised::invalidateAll);
    }

    public QuotaWatch start(BackgroundScheduler scheduler, CacheBudget budget) {
        budget.add(raised, BYTES_OF_AN_ENTRY);
        budget.add(credit, BYTES_OF_AN_ENTRY);
        scheduler.repeat("quota events", LOOK_INTERVAL, () -> look().block());
        return this;
    }

    /** Lets a counter's events be raised again. It fails if the store does. */
    public Mono<Void> wasReset(Charge charge) {
        raised.invalidate(charge.counter());
        return raisesEvents(charge.limit()) ? claims.noteReset(charge, clock.nowMicros()) : Mono.empty();
    }

    @Override
    public void decided(DecisionEvent event) {
        boolean isAdmitted = event.decision() instanceof Decision.Admitted;
        for (Charge charge : event.charges()) {
            if (charge.quota().isLifetime() && charge.limit().canChangeCost()) {
                credit.put(charge.counter(), charge.limit());
            }
            if (isWatched(charge, event.caller())
                    && !(isAdmitted && charge.limit().canChangeCost())) {
                note(charge, event, isAdmitted ? charge.cost() : 0);
            }
        }
    }

    @Override
    public void ended(RequestSummary summary) {
        for (DecisionEvent event : summary.decisions()) {
            for (Charge charge : event.charges()) {
                if ((charge.limit().canChangeCost() || charge.isFinal())
                        && event.decision() instanceof Decision.Admitted
                        && isWatched(charge, event.caller())) {
                    Limit latest = charge.quota().isLifetime() ? credit.getIfPresent(charge.counter()) : null;
                    note(latest == null ? charge : new Charge(latest, charge.counter(), charge.cost()), event, 0);
                }
            }
        }
    }

    /** Notes a counter that may have passed a threshold. It takes how much of the usage in the decision's reading is the request's own. */
    private void note(Charge charge, DecisionEvent event, long own) {
        LimitStatus status = statusOf(charge, event);
        boolean isAdmitted = event.decision() instanceof Decision.Admitted;
        boolean wasRefused = status != null && status.refuses() && status.isSpent();
        long used = status == null
                ? 0
                : charge.quota().capacity() - status.reading().settledBalance();
        // A late cost is in no reading, and the fallback knows only of this replica.
        boolean isUnknown = isAdmitted
                && (status == null
                        || charge.limit().canChangeCost()
                        || (charge.hasLedger() && status.reading().totals() == null));
        int reached = isUnknown ? QuotaClaims.EXHAUSTED : highest(charge, used, wasRefused);
        // Requests that fill a quota and may be refunded are looked at when they end.
        boolean mayBeRefunded = !isAdmitted
                && charge.limit().canChangeCost()
                && !charge.limit().holdsReserves()
                && used >= charge.quota().capacity();
        if (reached == 0 || mayBeRefunded) {
            return;
        }
        // Usage that is below a raised threshold has been reset, perhaps through another replica.
        if (status != null && highest(charge, used - own, !isAdmitted) < raisedOf(charge)) {
            raised.invalidate(charge.counter());
        }
        if (reached > raisedOf(charge) && noted.size() < MAX_NOTED) {
            Check check = new Check(
                    charge,
                    event.caller(),
                    Subjects.describe(charge, event.request(), event.caller()),
                    wasRefused,
                    clock.nanos());
            noted.merge(charge.counter(), check, QuotaWatch::together);
        }
    }

    private static Check together(Check earlier, Check later) {
        return new Check(
                later.charge(),
                later.caller(),
                later.subject(),
                earlier.wasRefused() || later.wasRefused(),
                earlier.notedNanos());
    }

    private static @Nullable LimitStatus statusOf(Charge charge, DecisionEvent event) {
        for (LimitStatus status : event.decision().statuses()) {
            if (status.charge().counter().equals(charge.counter())) {
                return status;
            }
        }
        return null;
    }

    private static boolean raisesEvents(Limit limit) {
        return (!limit.warnAt().isEmpty() || (limit.perTenant() && limit.quota().isBudget()))
                && !limit.quota().shadow()
                && !limit.isMeter();
    }

    /** Only known callers and global counters raise events, or anyone could flood them. */
    private static boolean isWatched(Charge charge, Caller caller) {
        return raisesEvents(charge.limit()) && (!charge.limit().perTenant() || !caller.equals(Caller.ANONYMOUS));
    }

    /** The highest threshold that this usage has reached, or 0. A quota has run out when nothing is left, or when less than a tenth is and a request does not fit. */
    private static int highest(Charge charge, long used, boolean wasRefused) {
        long capacity = charge.quota().capacity();
        if (used >= capacity || (wasRefused && 10 * used > 9 * capacity)) {
            return QuotaClaims.EXHAUSTED;
        }
        int highest = 0;
        for (int percent : charge.limit().warnAt()) {
            highest = used * 100 >= capacity * percent ? percent : highest;
        }
        return highest;
    }

    private int raisedOf(Charge charge) {
        Raised known = raised.getIfPresent(charge.counter());
        return known != null && known.capacity() == charge.quota().capacity() && clock.nowMicros() < known.until()
                ? known.threshold()
                : 0;
    }

    /** Looks at the counters that were noted a moment ago, which lets refunds reach the store first. It never fails. */
    public Mono<Void> look() {
        return Mono.defer(() -> lookAt(check -> clock.nanos() - check.notedNanos() >= LOOK_INTERVAL.toNanos()));
    }

    /** What the store does not answer about, or has yet to be told of, is looked at again. */
    private Mono<Void> lookAt(Predicate<Check> isDue) {
        AtomicBoolean isFailing = new AtomicBoolean();
        return Flux.fromIterable(List.copyOf(noted.values()))
                .takeWhile(check -> !isFailing.get())
                .filter(check -> isDue.test(check) && !limiter.owes(check.charge()))
                .flatMap(
                        check -> limiter.inspect(check.charge())
                                .filter(result -> !limiter.owes(check.charge()))
                                .delayUntil(result -> raise(check, result))
                                .doOnNext(result -> noted.computeIfPresent(
                                        check.charge().counter(),
                                        (counter, latest) -> isTheSame(latest, check) ? null : latest))
                                .doOnError(error -> isFailing.set(true))
                                .onErrorComplete(),
                        AT_ONCE)
                .then();
    }

    /** A check that is equal to another may still be of a later request. */
    @SuppressWarnings("ReferenceEquality")
    private static boolean isTheSame(Check one, Check other) {
        return one == other;
    }

    private Mono<Void> raise(Check check, StoreResult result) {
        Charge charge = check.charge();
        long capacity = charge.quota().capacity();
        int reached = highest(charge, result.used(), check.wasRefused());
        int before = raisedOf(charge);
        long until = Math.min(QuotaClaims.endOfThePeriod(charge.quota(), result), result.time() + REMEMBERED_MICROS);
        return Flux.fromIterable(charge.limit().warnAt())
                .filter(percent -> result.used() * 100 >= capacity * percent)
                .concatWithValues(QuotaClaims.EXHAUSTED)
                .filter(threshold -> threshold > before && threshold <= reached)
                .concatMap(threshold -> claims.raise(check, threshold, result)
                        .doOnSuccess(done -> raised.put(charge.counter(), new Raised(threshold, capacity, until))))
                .then();
    }

    @Override
    public void close() {
        lookAt(check -> true).block();
        if (!noted.isEmpty()) {
            log.warn(
                    "Stopping before the store is back. {} counters may have had an event, which their next request will raise",
                    noted.size());
        }
    }
}
