package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.limiter.Losses;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Tells the {@link TenantDirectory} of the callers and the billed counters that requests use, and again if the store loses them. */
public final class DirectoryWriter implements RequestListener, AutoCloseable {
    private static final Duration WRITE_INTERVAL = Duration.ofMillis(250);

    /** What is in use is written again this often, which also brings it into each month's maps. */
    static final Duration REFRESH_INTERVAL = Duration.ofMinutes(10);

    private static final int MAX_COUNTERS = 1_000_000;

    private static final int BYTES_OF_A_COUNTER = 520;

    /** A counter as it was written, under a charge of this capacity. It is due again at a time in microseconds. */
    private final class Used implements PendingEntries.Source {
        private final Account account;
        private final MonthlyCounter counter;
        private final long capacity;
        private final long dueAt;

        Used(Account account, MonthlyCounter counter, long capacity, long dueAt) {
            this.account = account;
            this.counter = counter;
            this.capacity = capacity;
            this.dueAt = dueAt;
        }

        @Override
        public Stream<PendingEntries.Entry> entries() {
            Account latest = requireNonNullElse(callers.lately(account.tenant()), account);
            return directory.entriesOf(latest, counter);
        }
    }

    private final TenantDirectory directory;
    private final PolicySource policies;
    private final TimeSource clock;
    private final CountedLog log;

    /** Counters have a queue of their own, so that a flood of callers cannot keep one off the bill. */
    private final PendingEntries pendingCounters;

    private final CallerEntries callers;

    private final Cache<Counter, Used> counters = Caffeine.newBuilder()
            .maximumSize(MAX_COUNTERS)
            .executor(Runnable::run)
            .build();
    private final AtomicBoolean isLost = new AtomicBoolean();

    public DirectoryWriter(
            TenantDirectory directory, Losses losses, PolicySource policies, TimeSource clock, CountedLog log) {
        this.directory = directory;
        this.policies = policies;
        this.clock = clock;
        this.log = log;
        this.pendingCounters =
                new PendingEntries(directory.store(), CacheBudget.MAX_UNSENT_COUNTERS, directory.worker());
        this.callers = new CallerEntries(directory, this::policy);
        losses.whenFound(() -> isLost.set(true));
    }

    public DirectoryWriter start(BackgroundScheduler scheduler, CacheBudget budget) {
        callers.join(budget);
        budget.add(counters, BYTES_OF_A_COUNTER);
        scheduler.repeat("the tenants' directory", WRITE_INTERVAL, this::tryToWrite);
        return this;
    }

    public TenantDirectory directory() {
        return directory;
    }

    /** Notes a caller that was not found by a key in a file. */
    public void note(Caller caller) {
        if (caller.tenant() != null) {
            callers.note(caller.tenant(), caller);
        }
    }

    /** Notes the billed counters that a request is charged to, and one that refuses because its caller's number has been lowered. */
    @Override
    public void decided(DecisionEvent event) {
        if (event.decision().isGranted()) {
            for (Charge charge : event.charges()) {
                noteIfNew(charge, event);
            }
        } else if (!event.caller().limits().isEmpty()) {
            for (LimitStatus status : event.decision().statuses()) {
                if (status.refuses()
                        && status.limit().origin().cameWithACaller()
                        && status.limit().by().stream().allMatch(By::isCaller)) {
                    noteIfNew(status.charge(), event);
                }
            }
        }
    }

    private void noteIfNew(Charge charge, DecisionEvent event) {
        String tenant = charge.counter().tenant();
        if (tenant != null && charge.quota().isOnTheBill()) {
            Used known = counters.getIfPresent(charge.counter());
            if (known == null
                    || known.capacity != charge.quota().capacity()
                    || !known.account.describes(event.caller())
                    || known.dueAt <= clock.nowMicros()) {
                noteCounter(charge, event, callers.accountOf(tenant, event.caller()));
            }
        }
    }

    private void noteCounter(Charge charge, DecisionEvent event, Account account) {
        Caller caller = event.caller();
        Limit charged = charge.limit();
        Limit withoutOverride =
                TenantCounters.withId(charged.id(), policy().limitsOf(caller)).orElse(charged);
        BilledCounter counter = new BilledCounter(
                charge.counter().id(),
                caller,
                withoutOverride,
                charged.keyOf(caller),
                Subjects.describe(charge, event.request(), caller),
                true,
                List.of());
        long now = clock.nowMicros();
        Period period = charge.quota().period();
        Used used = new Used(
                account,
                MonthlyCounter.of(counter, period.nameAt(now)),
                charge.quota().capacity(),
                Math.min(period.windowEnd(now), now + TimeUnit.MICROSECONDS.convert(REFRESH_INTERVAL)));
        if (pendingCounters.add(List.of(charge.counter(), period.windowAt(now)), used)) {
            counters.put(charge.counter(), used);
        } else {
            log.warn(
                    "The store has not taken the tenants' directory for too long; usage may be missing from the export until it is used again");
        }
    }

    /** One tenant; empty if it has not been seen. If the store does not answer, it is as this replica has seen it lately. */
    public Mono<Account> account(String tenant) {
        return write().then(directory.account(tenant))
                .onErrorResume(
                        StoreException.class,
                        error -> Mono.justOrEmpty(callers.lately(tenant)).switchIfEmpty(Mono.error(error)));
    }

    /** Writes what this replica has noted, and after a loss all that it remembers. It fails if the store does. */
    public Mono<Void> write() {
        Mono<Void> again = Mono.defer(() -> {
            return write(Flux.concat(
                    Flux.fromIterable(callers.afterALoss()).map(directory::entryOf),
                    Flux.fromIterable(counters.asMap().values())
                            .flatMapIterable(used -> used.entries().toList())));
        });
        return Mono.defer(() -> isLost.getAndSet(false) ? again.doOnError(error -> isLost.set(true)) : Mono.empty())
                .then(pendingCounters.write())
                .then(callers.write());
    }

    /** Enters a restored counter, without which no export would find it, and remembers it against the next loss. */
    Mono<Void> list(Account account, MonthlyCounter counter) {
        Used restored = new Used(account, counter, counter.capacity(), 0);
        counters.asMap()
                .merge(
                        new Counter(counter.id(), account.tenant()),
                        restored,
                        (known, other) -> known.dueAt > 0 ? known : other);
        return pendingCounters.write(restored.entries());
    }

    private Mono<Void> write(Flux<PendingEntries.Entry> entries) {
        return entries.buffer(PendingEntries.PAGE)
                .concatMap(page -> pendingCounters.write(page.stream()), 0)
                .then();
    }

    private Policy policy() {
        return requireNonNullElse(policies.current(), Policy.EMPTY);
    }

    /** Blocks to write. Any other failure than a refusal is reported where decisions meet it. */
    private void tryToWrite() {
        write().doOnError(
                        StoreException::isRefusal,
                        error -> log.warn(
                                "The store refuses the tenants' directory, which billing needs. A Redis user needs +hset +hget +hscan +pexpire"))
                .onErrorComplete(StoreException.class)
                .block();
    }

    @Override
    public void close() {
        tryToWrite();
    }
}
