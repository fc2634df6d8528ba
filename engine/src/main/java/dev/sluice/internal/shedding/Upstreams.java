package dev.sluice.internal.shedding;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.ToIntFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The limiter of each upstream. There are no more of them than routes have named. */
public final class Upstreams {

    private static final Logger log = LoggerFactory.getLogger(Upstreams.class);

    private final Map<String, ConcurrencyLimiter> limiters = new ConcurrentSkipListMap<>();
    private final TimeSource clock;
    private final MeterRegistry meters;

    public Upstreams(TimeSource clock, MeterRegistry meters) {
        this.clock = clock;
        this.meters = meters;
    }

    /** What routes to one upstream have in common: the scheme, the host and the port. */
    private static String nameOf(URI uri) {
        String authority = requireNonNullElse(uri.getAuthority(), "");
        return (uri.getScheme() + "://" + authority.substring(authority.indexOf('@') + 1)).toLowerCase(Locale.ROOT);
    }

    public ConcurrencyLimiter limiterOf(URI uri) {
        return limiters.computeIfAbsent(nameOf(uri), this::open);
    }

    public List<UpstreamStatus> status() {
        return limiters.values().stream()
                .map(limiter -> limiter.status(clock.micros()))
                .toList();
    }

    private ConcurrencyLimiter open(String name) {
        gauge("overloaded", name, status -> status.overloaded() ? 1 : 0);
        gauge("limit", name, UpstreamStatus::limit);
        gauge("in.flight", name, UpstreamStatus::inFlight);
        gauge("waiting", name, UpstreamStatus::waiting);
        return new ConcurrencyLimiter(
                name, clock.micros(), time -> time + clock.nowMicros() - clock.micros(), log::warn);
    }

    private void gauge(String figure, String upstream, ToIntFunction<UpstreamStatus> read) {
        Gauge.builder("sluice.upstream." + figure, () -> {
                    ConcurrencyLimiter limiter = limiters.get(upstream);
                    return limiter == null ? 0 : read.applyAsInt(limiter.status(clock.micros()));
                })
                .tag("upstream", upstream)
                .register(meters);
    }
}
