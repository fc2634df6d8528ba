package dev.sluice.internal.billing;

import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.time.TimeSource;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** All that bills are made from. The export, the feed, closing and restoring each {@link #open} it for one task. */
public final class Billing {
    final DirectoryWriter writer;
    final TenantDirectory directory;
    final ClosedPeriods closed;
    final RateLimiter limiter;
    final TimeSource clock;

    /** Where the store's answers are worked on. The store's own thread serves requests. */
    final Scheduler worker;

    private final KeyValueStore documents;
    private final PolicySource policies;
    private final Supplier<List<Limit>> inlineLimits;
    private String version = "";
    private volatile boolean hasMonthlyLimits;
    private long inForceSince = Long.MAX_VALUE;

    /** Takes the limits that are written on routes, which may block. */
    public Billing(
            DirectoryWriter writer,
            RateLimiter limiter,
            KeyValueStore documents,
            PolicySource policies,
            Supplier<List<Limit>> inlineLimits,
            TimeSource clock) {
        this.writer = writer;
        this.directory = writer.directory();
        this.worker = directory.worker();
        this.closed = new ClosedPeriods(directory.store(), worker);
        this.limiter = limiter;
        this.documents = documents;
        this.policies = policies;
        this.inlineLimits = inlineLimits;
        this.clock = clock;
    }

    /** Takes what stays the same throughout a task. It is empty while there is no policy, and fails if the store does. It may block. */
    public Mono<Bills> open() {
        Policy policy = policies.current();
        if (policy == null) {
            return Mono.empty();
        }
        long since = inForceSince(policy);
        List<Limit> inline = inlineLimits.get();
        return writer.write()
                .then(directory.monthsInUse())
                .flatMap(months -> directory
                        .resets()
                        .flatMap(resets -> FormerKeys.read(documents, worker)
                                .map(formerKeys -> new Bills(
                                        this,
                                        new TenantCounters(directory, policy, inline, months, formerKeys),
                                        resets,
                                        since))));
    }

    public Instant now() {
        return clock.now();
    }

    /** Whether there is a meter or a monthly limit. Calling this also notes when a policy comes into force. */
    boolean isInUse() {
        Policy policy = policies.current();
        if (policy == null) {
            return false;
        }
        inForceSince(policy);
        return hasMonthlyLimits
                || inlineLimits.get().stream().anyMatch(limit -> limit.quota().isOnTheBill());
    }

    private synchronized long inForceSince(Policy policy) {
        if (!policy.version().equals(version) || inForceSince == Long.MAX_VALUE) {
            version = policy.version();
            hasMonthlyLimits =
                    policy.allLimits().anyMatch(limit -> limit.quota().isOnTheBill());
            inForceSince = clock.nowMicros();
        }
        return inForceSince;
    }
}
