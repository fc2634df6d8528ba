package dev.sluice.internal.observability;

import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import io.micrometer.core.instrument.MeterRegistry;

/** Counts and logs the responses that lack the header with their cost. */
public record MissingCosts(MeterRegistry registry, CountedLog log) implements RequestListener {

    @Override
    public void costIsMissing(Limit limit) {
        registry.counter("sluice.costs.missing", "limit", limit.name()).increment();
        log.warn("A response had no whole number in " + ((Cost.ResponseHeader) limit.cost()).name() + ", so "
                + limit.name() + " charged only its reserve");
    }
}
