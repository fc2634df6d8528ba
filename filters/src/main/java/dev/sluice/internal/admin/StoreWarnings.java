package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.time.BackgroundScheduler;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Flux;

/** Asks the store now and then whether its settings can lose counters, and logs each warning once. */
public final class StoreWarnings {

    private static final Logger log = LoggerFactory.getLogger(StoreWarnings.class);
    private static final String CREDIT_IN_MEMORY =
            "Credit is counted in memory: a restart gives all of it back. Set sluice.redis.url";
    private static final Duration TICK = Duration.ofSeconds(1);
    private static final Duration CHECK_INTERVAL = Duration.ofMinutes(1);

    private final Function<Boolean, Flux<String>> risks;
    private final Supplier<Map<String, String>> health;
    private final PolicySource policies;
    private final Routes routes;
    private volatile List<String> current = List.of();
    private final Set<String> logged = Collections.newSetFromMap(
            Caffeine.newBuilder().maximumSize(1000).<String, Boolean>build().asMap());
    private Map<String, String> checkedIn = Map.of();
    private long nextCheck = System.nanoTime();

    /** Takes the store's risks, given whether there are monthly quotas. */
    public StoreWarnings(
            Function<Boolean, Flux<String>> risks,
            Supplier<Map<String, String>> health,
            PolicySource policies,
            Routes routes) {
        this.risks = risks;
        this.health = health;
        this.policies = policies;
        this.routes = routes;
    }

    public StoreWarnings start(BackgroundScheduler scheduler) {
        scheduler.repeat("the store's settings", TICK, this::checkIfDue);
        return this;
    }

    public List<String> current() {
        return current;
    }

    /** A store that has been away may be another one, so it is asked again when its state changes. */
    private void checkIfDue() {
        Policy policy = policies.current();
        Map<String, String> state = health.get();
        if (policy != null && (!state.equals(checkedIn) || System.nanoTime() - nextCheck >= 0)) {
            checkedIn = state;
            nextCheck = System.nanoTime() + CHECK_INTERVAL.toNanos();
            List<Quota> quotas = Stream.concat(policy.allLimits(), routes.inlineLimits().stream())
                    .map(Limit::quota)
                    .toList();
            boolean losesCredit = !state.containsKey("state") && quotas.stream().anyMatch(Quota::isLifetime);
            current = losesCredit
                    ? List.of(CREDIT_IN_MEMORY)
                    : requireNonNull(risks.apply(quotas.stream().anyMatch(Quota::isOnTheBill))
                            .sort()
                            .collectList()
                            .block());
            current.stream().filter(logged::add).forEach(log::warn);
        }
    }
}
