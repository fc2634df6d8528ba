package dev.sluice.internal.observability;

import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.policy.Limit;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** Counts and times decisions. Every label comes from configuration, so no client can add a series. */
public final class DecisionMeters implements RequestListener {
    private static final long[] BUCKET_MICROS = {
        100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 100_000, 250_000, 1_000_000
    };

    private record Series(String route, String limit, String plan, DecisionEvent.Outcome outcome) {}

    private final MeterRegistry registry;
    private final Timer latency;
    private final Map<Series, Counter> counters = new ConcurrentHashMap<>();

    public DecisionMeters(MeterRegistry registry) {
        this.registry = registry;
        this.latency = Timer.builder("sluice.decision.latency")
                .serviceLevelObjectives(LongStream.of(BUCKET_MICROS)
                        .mapToObj(micros -> Duration.of(micros, ChronoUnit.MICROS))
                        .toArray(Duration[]::new))
                .register(registry);
    }

    @Override
    public void decided(DecisionEvent event) {
        if (event.outcome() != DecisionEvent.Outcome.SHED) {
            latency.record(event.nanos(), TimeUnit.NANOSECONDS);
        }
        if (event.waited() != null) {
            registry.timer(
                            "sluice.waits",
                            tags(
                                            event.route(),
                                            event.waited().limit().name(),
                                            event.caller().plan())
                                    .and("outcome", event.outcome().toString()))
                    .record(event.waited().nanos(), TimeUnit.NANOSECONDS);
        }
        for (Limit limit : event.shadowRefusals()) {
            registry.counter(
                            "sluice.shadow.refusals",
                            tags(event.route(), limit.name(), event.caller().plan()))
                    .increment();
        }
    }

    @Override
    public void concluded(DecisionEvent event) {
        counters.computeIfAbsent(
                        new Series(
                                event.route(), event.limitName(), event.caller().plan(), event.outcome()),
                        this::register)
                .increment();
    }

    private Counter register(Series series) {
        return registry.counter(
                "sluice.decisions",
                tags(series.route(), series.limit(), series.plan())
                        .and("outcome", series.outcome().toString()));
    }

    private static Tags tags(String route, String limit, String plan) {
        return Tags.of("route", route, "limit", limit, "plan", plan);
    }
}
