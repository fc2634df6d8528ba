package dev.sluice.internal.billing;

import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.ledger.DataLoss;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Runs the feed and closes periods, on the one replica that has the {@link Lease}. */
public final class BillingJobs implements AutoCloseable {
    private static final Duration TICK = Duration.ofSeconds(1);
    private static final long HOUR = TimeUnit.HOURS.toMicros(1);
    private static final long DAY = TimeUnit.DAYS.toMicros(1);

    /** How long the store has to have answered before a period is closed, so that replicas have sent what they owe. */
    private static final long CALM_MICROS = TimeUnit.MINUTES.toMicros(1);

    /** How long a period waits for lost data to be restored. Its counters keep it only through the next period. */
    private static final long WAIT_FOR_RESTORING = TimeUnit.DAYS.toMicros(20);

    private static final String REPORTED = "reported";

    private final Billing billing;
    private final Events events;
    private final @Nullable Duration usageEvery;
    private final Lease lease;
    private long failingAt;
    private long reportedUntil;
    private long nextClosing;
    private volatile boolean waitsForRestoring;

    /** When closing last went through the tenants, and when it last looked at every one of them. */
    private long lastClosing;

    private long lastFullClosing;

    /** Takes null for no feed. */
    public BillingJobs(Billing billing, Events events, @Nullable Duration usageEvery) {
        this.billing = billing;
        this.events = events;
        this.usageEvery = usageEvery;
        this.lease = new Lease(billing.directory.store(), billing.clock::now);
        billing.limiter.losses().whenFound(() -> waitsForRestoring = true);
    }

    public BillingJobs start(BackgroundScheduler scheduler) {
        scheduler.repeat("the feed and closing", TICK, () -> round().block());
        return this;
    }

    /** Does what is due. It may block. What the store fails is done in a later round. */
    public Mono<Void> round() {
        if (!billing.isInUse()) {
            return Mono.empty();
        }
        billing.limiter.losses().watch();
        if (billing.limiter.status().containsKey("reason")) {
            failingAt = billing.clock.nowMicros();
            return Mono.empty();
        }
        return lease.hold()
                .filter(isOurs -> isOurs)
                .flatMap(isOurs -> report().then(Mono.defer(this::closeIfDue)))
                .doOnError(error -> failingAt = billing.clock.nowMicros())
                .onErrorMap(StoreException::first)
                .onErrorComplete(StoreException.class);
    }

    /** Reports once in each interval since the Unix epoch, so an hourly report comes at the full hour. */
    private Mono<Void> report() {
        long now = billing.clock.nowMicros();
        if (usageEvery == null || now < reportedUntil) {
            return Mono.empty();
        }
        long interval = TimeUnit.MICROSECONDS.convert(usageEvery);
        long until = now - now % interval + interval;
        MapStore store = billing.directory.store();
        return store.get(Lease.MAP, REPORTED)
                .filter(Long.toString(until)::equals)
                .switchIfEmpty(openLoss()
                        .flatMap(loss -> billing.open()
                                .flatMap(bills ->
                                        new UsageFeed(events, bills).report(tenantsOf(bills), loss.orElse(null))))
                        .then(store.putAll(Lease.MAP, Map.of(REPORTED, Long.toString(until)), Lease.KEPT))
                        .then(Mono.empty()))
                .doOnSuccess(done -> reportedUntil = until)
                .then();
    }

    /** Closes when a period has ended, and when a loss that held that up is over. */
    private Mono<Void> closeIfDue() {
        long now = billing.clock.nowMicros();
        return now < failingAt + CALM_MICROS || (now < nextClosing && !waitsForRestoring)
                ? Mono.empty()
                : openLoss()
                        .filter(loss -> loss.isEmpty() || now >= nextClosing)
                        .flatMap(loss -> close(now, loss.isPresent()));
    }

    /** Looks at the tenants whose period has ended since the last time, and once a day at all. */
    private Mono<Void> close(long now, boolean hasLostData) {
        boolean isFull = now >= lastFullClosing + DAY || (waitsForRestoring && !hasLostData);
        long wait = hasLostData ? WAIT_FOR_RESTORING : PeriodCloser.GRACE_MICROS;
        LongAccumulator next = new LongAccumulator(Math::min, now + HOUR);
        Consumer<Period> plan = period -> next.accumulate(
                (period.windowStart(now) + wait > now ? period.windowStart(now) : period.windowEnd(now)) + wait);
        LongPredicate isDue = due -> due <= now && (isFull || due > lastClosing);
        return billing.open()
                .flatMap(bills -> {
                    // The platform's calendar is looked at for the sake of tenants that are still to come.
                    plan.accept(Period.MONTH.alignedTo(bills.counters().policy.alignmentOf(Caller.ANONYMOUS)));
                    return tenantsOf(bills)
                            .doOnNext(account -> plan.accept(bills.periodOf(account)))
                            .filter(account ->
                                    isDue.test(bills.periodOf(account).windowStart(now) + wait))
                            .flatMap(
                                    new PeriodCloser(usageEvery == null ? null : events, bills)::close,
                                    Bills.TENANTS_AT_ONCE)
                            .then();
                })
                .doOnSuccess(done -> {
                    nextClosing = next.get();
                    lastClosing = now;
                    lastFullClosing = isFull ? now : lastFullClosing;
                    waitsForRestoring = hasLostData;
                });
    }

    private Mono<Optional<DataLoss>> openLoss() {
        return Mono.defer(billing.limiter.losses()::open).singleOptional().publishOn(billing.worker);
    }

    /** Every tenant. Going through them renews the lease. */
    private Flux<Account> tenantsOf(Bills bills) {
        return bills.tenants(null).concatMap(account -> lease.hold().thenReturn(account), 0);
    }

    @Override
    public void close() {
        lease.release().block();
    }
}
