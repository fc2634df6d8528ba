package dev.sluice.filter;

import dev.sluice.decide.Decision;
import dev.sluice.decide.Standing;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Counts and times decisions. Every label comes from configuration, so no client can add a series. */
public final class DecisionMeters {

    private record Series(String route, String limit, String plan, String outcome) {}

    private final MeterRegistry registry;
    private final Timer latency;
    private final Map<Series, io.micrometer.core.instrument.Counter> counters = new ConcurrentHashMap<>();

    public DecisionMeters(MeterRegistry registry) {
        this.registry = registry;
        this.latency = Timer.builder("sluice.decision.latency").register(registry);
    }

    /** A refusal is filed under the first limit that refused. */
    void record(String route, Bill bill, Decision decision, long nanos) {
        latency.record(nanos, TimeUnit.NANOSECONDS);
        String limit = "";
        String outcome = decision instanceof Decision.Unavailable
                ? "unavailable"
                : bill.refusal() != null ? "rejected" : "admitted";
        if (decision instanceof Decision.Refused) {
            outcome = "refused";
            limit = decision.standings().stream()
                    .filter(Standing::refuses)
                    .findFirst()
                    .orElseThrow()
                    .limit()
                    .name();
        }
        counters.computeIfAbsent(new Series(route, limit, bill.plan(), outcome), this::register)
                .increment();
    }

    private io.micrometer.core.instrument.Counter register(Series series) {
        return registry.counter(
                "sluice.decisions",
                "route",
                series.route(),
                "limit",
                series.limit(),
                "plan",
                series.plan(),
                "outcome",
                series.outcome());
    }
}
