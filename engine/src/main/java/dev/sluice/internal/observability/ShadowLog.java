package dev.sluice.internal.observability;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.policy.Limit;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says once a minute that a shadow limit would have refused. */
public final class ShadowLog implements RequestListener {
    private static final Logger log = LoggerFactory.getLogger(ShadowLog.class);

    private final Cache<String, Boolean> recentlyLogged = Caffeine.newBuilder()
            .maximumSize(1000)
            .expireAfterWrite(Duration.ofMinutes(1))
            .executor(Runnable::run)
            .build();

    @Override
    public void decided(DecisionEvent event) {
        for (Limit limit : event.shadowRefusals()) {
            if (recentlyLogged.asMap().putIfAbsent(limit.name(), true) == null) {
                log.info(
                        "The shadow limit \"{}\" would have refused a request; sluice.shadow.refusals counts them all",
                        limit.name());
            }
        }
    }
}
