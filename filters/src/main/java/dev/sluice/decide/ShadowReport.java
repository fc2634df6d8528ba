package dev.sluice.decide;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the operator what shadow limits would have refused. */
final class ShadowReport {

    private static final Logger log = LoggerFactory.getLogger(ShadowReport.class);

    private final MeterRegistry meters;
    private final Cache<String, Boolean> recentlyLogged = Caffeine.newBuilder()
            .maximumSize(1000)
            .expireAfterWrite(Duration.ofMinutes(1))
            .executor(Runnable::run)
            .build();

    ShadowReport(MeterRegistry meters) {
        this.meters = meters;
    }

    void note(List<Standing> standings) {
        for (Standing standing : standings) {
            if (standing.reading().isExceeded() && !standing.refuses()) {
                String name = standing.limit().name();
                meters.counter("sluice.shadow.refusals", "limit", name).increment();
                if (recentlyLogged.asMap().putIfAbsent(name, true) == null) {
                    log.info(
                            "The shadow limit \"{}\" would have refused a request; sluice.shadow.refusals counts them all",
                            name);
                }
            }
        }
    }
}
