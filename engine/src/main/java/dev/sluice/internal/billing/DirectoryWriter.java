package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.limiter.Losses;
import dev.sluice.internal.log.CountedLog;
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

/** Tells the {@link TenantDirectory} of the tenants, keys and monthly counters that requests use, and again if the store loses them. */
public final class DirectoryWriter implements RequestListener, AutoCloseable {
    private static final Duration WRITE_INTERVAL = Duration.ofMillis(250);

    /** What is in use is written again this often, which also brings it into each month's maps. */
    private static final Duration REFRESH_INTERVAL = Duration.ofMinutes(10);

    private static final int MAX_CALLERS = 50_000;
    private static final int MAX_COUNTERS = 1_000_000;
    private static final int BYTES_OF_A_CALLER = 260;
    private static final int BYTES_OF_A_COUNTER = 520;

    private record KeyOf(String tenant, String id) {}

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
            Account latest = requireNonNullElse(accounts.getIfPresent(account.tenant()), account);
            return directory.entriesOf(latest, counter);
        }
    }

    private final TenantDirectory directory;
    private final PolicySource policies;
    private final TimeSource clock;
    private final CountedLog log;

    /** Counters have a queue of their own, so that a flood of callers cannot keep one off the bill. */
    private final PendingEntries pendingCounters;

    private final PendingEntries pendingCallers;
    private final Cache<String, Account> accounts = recent();
    private final Cache<KeyOf, Boolean> keys = recent();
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
        this.pendingCallers =
                new PendingEntries(directory.store(), CacheBudget.MAX_UNSENT_COUNTERS / 4, directory.worker());
        losses.whenFound(() -> isLost.set(true));
    }

    public DirectoryWriter start(BackgroundScheduler scheduler, CacheBudget budget) {
        budget.add(accounts, BYTES_OF_A_CALLER);
        budget.add(keys, BYTES_OF_A_CALLER);
        budget.add(counters, BYTES_OF_A_COUNTER);
        scheduler.repeat("the tenants' directory", WRITE_INTERVAL, this::tryToWrite);
        return this;
    }

    public TenantDirectory directory() {
        return directory;
    }

    /** Notes a caller that was not found by a key in a file. */
    public void note(Caller caller) {
        String tenant = caller.tenant();
        String key = caller.key();
        if (tenant != null) {
            noteAccount(tenant, caller);
        }
        if (tenant != null && key != null) {
            KeyOf id = new KeyOf(tenant, key);
            if (keys.getIfPresent(id) == null
                    && pendingCallers.add(id, () -> Stream.of(directory.entryOfKey(tenant, key)))) {
                keys.put(id, true);
            }
        }
    }

    /** Notes the monthly counters that a request is charged to. */
    @Override
    public void decided(DecisionEvent event) {
        for (Charge charge : event.charges()) {
            String tenant = charge.counter().tenant();
            if (tenant != null && charge.quota().isOnTheBill() && event.decision() instanceof Decision.Admitted) {
                Used known = counters.getIfPresent(charge.counter());
                if (known == null
                        || known.capacity != charge.quota().capacity()
                        || !known.account.describes(event.caller())
                        || known.dueAt <= clock.nowMicros()) {
                    noteCounter(charge, event, noteAccount(tenant, event.caller()));
                }
            }
        }
    }

    private void noteCounter(Charge charge, DecisionEvent event, Account account) {
        Caller caller = event.caller();
        Limit charged = charge.limit();
        Limit withoutOverride = policy().limitsOf(caller).stream()
                .filter(limit -> limit.id().equals(charged.id()))
                .findAny()
                .orElse(charged);
        BilledCounter counter = new BilledCounter(
                charge.counter().id(),
                caller,
                withoutOverride,
                charged.keyOf(caller),
                Subjects.describe(charged, event.request(), caller),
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

    private Account noteAccount(String tenant, Caller caller) {
        Account known = accounts.getIfPresent(tenant);
        if (known != null && known.describes(caller)) {
            return known;
        }
        Account account = Account.of(caller, policy().hasTenant(tenant));
        if (pendingCallers.add(tenant, () -> Stream.of(directory.entryOf(account)))) {
            accounts.put(tenant, account);
        }
        return account;
    }

    /** One tenant; empty if it has not been seen. If the store does not answer, it is as this replica has seen it lately. */
    public Mono<Account> account(String tenant) {
        return write().then(directory.account(tenant))
                .onErrorResume(
                        StoreException.class,
                        error -> Mono.justOrEmpty(accounts.getIfPresent(tenant)).switchIfEmpty(Mono.error(error)));
    }

    /** Writes what this replica has noted, and after a loss all that it remembers. It fails if the store does. */
    public Mono<Void> write() {
        Mono<Void> again = Mono.defer(() -> {
            keys.invalidateAll();
            return write(Flux.concat(
                    Flux.fromIterable(accounts.asMap().values()).map(directory::entryOf),
                    Flux.fromIterable(counters.asMap().values())
                            .flatMapIterable(used -> used.entries().toList())));
        });
        return Mono.defer(() -> isLost.getAndSet(false) ? again.doOnError(error -> isLost.set(true)) : Mono.empty())
                .then(pendingCounters.write())
                .then(pendingCallers.write());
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

    private static <K, V> Cache<K, V> recent() {
        return Caffeine.newBuilder()
                .maximumSize(MAX_CALLERS)
                .expireAfterWrite(REFRESH_INTERVAL)
                .executor(Runnable::run)
                .build();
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
