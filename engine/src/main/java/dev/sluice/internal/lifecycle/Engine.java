package dev.sluice.internal.lifecycle;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.time.TimeSource;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What all requests' lifecycles share. */
public final class Engine {

    private static final int MAX_EXHAUSTED = 100_000;

    final RateLimiter limiter;
    final Supplier<Interventions> interventions;
    final List<RequestListener> listeners;
    final TimeSource clock;
    final Set<RequestLifecycle> outlivingClients = ConcurrentHashMap.newKeySet();
    private final @Nullable PolicySource policies;

    /** The networks that have used up an IP limit, and when on this replica's clock the limit is whole again. */
    private final Map<String, Long> exhausted = Caffeine.newBuilder()
            .maximumSize(MAX_EXHAUSTED)
            .executor(Runnable::run)
            .<String, Long>build()
            .asMap();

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
    }

    public boolean hasPolicySource() {
        return policies != null;
    }

    /** The policy in force; null while none has loaded. */
    public @Nullable Policy policy() {
        return policies == null ? Policy.EMPTY : policies.current();
    }

    /** The requests that go on although their clients have left. */
    public Set<RequestLifecycle> outlivingClients() {
        return Collections.unmodifiableSet(outlivingClients);
    }

    /** Remembers an address that has used up one of these limits. */
    void noteExhausted(ClientAddress address, List<LimitStatus> statuses) {
        for (LimitStatus status : statuses) {
            if ((status.refuses() || status.requestsLeft() == 0)
                    && status.limit().guardsAddress()) {
                long micros = Math.max(
                        status.reading().resetMicros(), status.reading().waitMicros());
                exhausted.merge(address.network(), clock.micros() + micros, Math::max);
            }
        }
    }

    boolean isExhausted(ClientAddress address) {
        return !exhausted.isEmpty() && exhausted.getOrDefault(address.network(), 0L) > clock.micros();
    }
}
