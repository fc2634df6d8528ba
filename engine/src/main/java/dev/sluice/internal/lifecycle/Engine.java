package dev.sluice.internal.lifecycle;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.waiting.WaitQueues;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What all requests' lifecycles share. */
public final class Engine {

    public final RateLimiter limiter;
    public final Supplier<Interventions> interventions;
    final List<RequestListener> listeners;
    public final TimeSource clock;
    public final WaitQueues queues;
    final Set<RequestLifecycle> outlivingClients = ConcurrentHashMap.newKeySet();
    final ExhaustedAddresses exhausted;

    /** The addresses that have used up an IP limit with requests that the host app turned away. */
    final ExhaustedAddresses turnedAway;

    private final @Nullable PolicySource policies;

    /** Takes null for a gateway without policy files. */
    public Engine(
            @Nullable PolicySource policies,
            Supplier<Interventions> interventions,
            RateLimiter limiter,
            List<RequestListener> listeners,
            TimeSource clock) {
        this.policies = policies;
        this.interventions = interventions;
        this.limiter = limiter;
        this.listeners = listeners;
        this.clock = clock;
        this.queues = new WaitQueues(limiter, clock::nanos);
        this.exhausted = new ExhaustedAddresses(clock);
        this.turnedAway = new ExhaustedAddresses(clock);
    }

    public boolean hasPolicySource() {
        return policies != null;
    }

    /** The policy in force; null while none has loaded. */
    public @Nullable Policy policy() {
        return policies == null ? Policy.EMPTY : policies.current();
    }

    public List<ResponseFormat> responseFormats() {
        return requireNonNullElse(policy(), Policy.EMPTY).platform().responses();
    }

    /** Tells the listeners that a request is over, or that an action has been settled. */
    public RequestSummary report(RequestSummary summary) {
        listeners.forEach(listener -> listener.ended(summary));
        return summary;
    }

    /** The requests that go on although their clients have left. */
    public Set<RequestLifecycle> outlivingClients() {
        return Collections.unmodifiableSet(outlivingClients);
    }
}
