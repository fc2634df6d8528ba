package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Does the work that goes through every tenant, on the one replica that has the {@link Lease}: the feed, closing, and what follows a loss. */
public final class BillingJobs implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(BillingJobs.class);
    private static final Duration TICK = Duration.ofSeconds(1);

    /** How long the work goes on after the last meter or monthly limit is removed, so that its last period is closed. */
    private static final long AFTER_THE_LAST_USE = TimeUnit.DAYS.toMicros(34);

    private static final String USED_AT = "used";
    private static final String REPORTED_UNTIL = "reported";
    private static final String BEGUN_ANEW_FOR = "anew";

    private final Billing billing;
    private final MapStore store;
    private final Events events;
    private final @Nullable Duration usageEvery;
    private final Lease lease;
    private final ClosingSchedule closing = new ClosingSchedule();
    private volatile boolean mayHaveLostData;

    /** When the policy last had a monthly limit; negative until the store has been asked. */
    private long usedAt = -1;

    private long reportedUntil;

    /** The last tenant of a report that had to stop, and otherwise empty. */
    private String reportedUpTo = "";

    /** Takes null for no feed. */
    public BillingJobs(Billing billing, Events events, @Nullable Duration usageEvery) {
        this.billing = billing;
        this.store = billing.directory.store();
        this.events = events;
        this.usageEvery = usageEvery;
        this.lease = new Lease(store, billing.clock::now);
        billing.limiter.losses().whenFound(() -> mayHaveLostData = true);
    }

    public BillingJobs start(BackgroundScheduler scheduler) {
        scheduler.repeat("the feed and closing", TICK, () -> round().block());
        return this;
    }

    /** Does what is due. It may block. What the store fails is done in a later round. */
    public Mono<Void> round() {
        long now = billing.clock.nowMicros();
        boolean isInUse = billing.isInUse();
        if (billing.limiter.status().containsKey("reason")) {
            closing.failed(now);
            return Mono.empty();
        }
        return noteUse(isInUse, now)
                .filter(any -> now < usedAt + AFTER_THE_LAST_USE)
                .doOnNext(any -> billing.limiter.losses().watch())
                .flatMap(any -> lease.hold())
                .filter(Boolean::booleanValue)
                .filter(any -> mayHaveLostData || isReportDue(now) || closing.isDue(now))
                .flatMap(any -> billing.limiter.losses().open().singleOptional())
                .flatMap(loss -> work(loss.orElse(null), now))
                .onErrorMap(StoreException::first)
                .doOnError(error -> closing.failed(billing.clock.nowMicros()))
                .onErrorComplete(StoreException.class);
    }

    private Mono<Boolean> noteUse(boolean isInUse, long now) {
        Mono<Long> latest = isInUse && now >= usedAt + TimeUnit.HOURS.toMicros(1)
                ? store.putAll(Lease.MAP, Map.of(USED_AT, "" + now), Lease.KEPT).thenReturn(now)
                : usedAt < 0 ? store.get(Lease.MAP, USED_AT).map(Long::valueOf).defaultIfEmpty(0L) : Mono.empty();
        return latest.doOnNext(time -> usedAt = time).thenReturn(true);
    }

    private Mono<Void> work(@Nullable DataLoss loss, long now) {
        mayHaveLostData = loss != null;
        ClosingSchedule.Pass pass = closing.passAt(now, loss != null);
        return (loss == null
                        ? Mono.empty()
                        : once(BEGUN_ANEW_FOR, loss.lastAfter().toString(), bills -> beginAnew(bills, loss)))
                .thenMany(Flux.concatDelayError(
                        isReportDue(now) ? report(loss, now) : Mono.empty(), pass == null ? Mono.empty() : close(pass)))
                .then();
    }

    /** The store may have gone back to an older copy. A new count lets {@code restore} tell what it had then from what is used since. */
    private Mono<Boolean> beginAnew(Bills bills, DataLoss loss) {
        long lostAt = TimeSource.microsOf(loss.lastAfter());
        return forEach(
                        bills.tenants(null),
                        tenant -> bills.read(tenant)
                                .flatMap(read -> billing.limiter.amend(
                                        read.statement(),
                                        now -> now.beginningAnew(Math.min(
                                                lostAt, read.statement().time())))))
                .then(Mono.just(true));
    }

    private boolean isReportDue(long now) {
        return usageEvery != null && now >= reportedUntil && !events.isBackedUp();
    }

    /** Reports once in each interval since the Unix epoch, so an hourly report comes at the full hour. A backed-up outbox interrupts it. */
    private Mono<Void> report(@Nullable DataLoss loss, long now) {
        long interval = TimeUnit.MICROSECONDS.convert(requireNonNull(usageEvery));
        long until = now - now % interval + interval;
        return once(REPORTED_UNTIL, "" + until, bills -> {
                    AtomicReference<String> last = new AtomicReference<>(reportedUpTo);
                    AtomicBoolean isWhole = new AtomicBoolean(true);
                    Flux<Account> rest = bills.tenants(null)
                            .filter(tenant -> tenant.tenant().compareTo(reportedUpTo) > 0)
                            .doOnNext(tenant -> isWhole.set(!events.isBackedUp()))
                            .takeWhile(tenant -> isWhole.get())
                            .doOnNext(tenant -> last.set(tenant.tenant()));
                    PeriodCloser closer = new PeriodCloser(null, bills);
                    return new UsageFeed(events, bills)
                            .report(
                                    forEach(rest, tenant -> bills.read(tenant).concatMap(closer::withoutLateUsage)),
                                    loss)
                            .then(Mono.fromSupplier(isWhole::get))
                            .doOnNext(whole -> reportedUpTo = whole ? "" : requireNonNull(last.get()));
                })
                .doOnNext(done -> reportedUntil = until)
                .then();
    }

    private Mono<Void> close(ClosingSchedule.Pass pass) {
        return open().flatMap(bills -> {
            // The platform's calendar is planned for, since tenants may be still to come.
            pass.closes(Period.MONTH.alignedTo(bills.counters().policy.alignmentOf(Caller.ANONYMOUS)));
            PeriodCloser closer = new PeriodCloser(usageEvery == null ? null : events, bills);
            return forEach(
                            bills.tenants(null).filter(tenant -> pass.closes(bills.periodOf(tenant))),
                            tenant -> closer.close(tenant, pass.isFull))
                    .doOnComplete(pass::done)
                    .then();
        });
    }

    /** Does a job unless some replica has, as a field in the store says. It is empty if the job is not done afterwards. */
    private Mono<String> once(String field, String value, Function<Bills, Mono<Boolean>> job) {
        return store.get(Lease.MAP, field)
                .filter(value::equals)
                .switchIfEmpty(open().flatMap(job)
                        .filter(isDone -> isDone)
                        .flatMap(isDone -> store.putAll(Lease.MAP, Map.of(field, value), Lease.KEPT)
                                .thenReturn(value)));
    }

    private Mono<Bills> open() {
        return Mono.defer(billing::open).subscribeOn(billing.worker);
    }

    /** Goes through tenants, and renews the lease meanwhile. A tenant whose data cannot be read does not hold up the others. */
    private <T> Flux<T> forEach(Flux<Account> tenants, Function<Account, Publisher<T>> work) {
        return tenants.concatMap(tenant -> lease.hold().thenReturn(tenant), 0)
                .flatMapSequential(
                        tenant -> Flux.defer(() -> work.apply(tenant))
                                .onErrorMap(StoreException::first)
                                .onErrorResume(error -> !(error instanceof StoreException), error -> {
                                    log.error(
                                            "The usage of the tenant {} cannot be reported or closed",
                                            Phrases.printable(tenant.tenant()),
                                            error);
                                    return Mono.empty();
                                }),
                        Bills.TENANTS_AT_ONCE);
    }

    @Override
    public void close() {
        lease.release().block();
    }
}
