package dev.sluice.test;

import dev.sluice.internal.store.MemoryStores;
import dev.sluice.internal.time.TimeSource;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.Assert;

/**
 * Puts a test in control of the limits. With {@code @Import(TestLimits.class)}, Sluice counts in memory whatever its settings
 * say, on a clock that stands still until it is moved. Inject it to reset the counters, or to move that clock.
 */
@Configuration(proxyBeanMethods = false)
public final class TestLimits {

    private final Instant start = Instant.now();
    private final AtomicLong elapsedNanos = new AtomicLong();
    private final TimeSource clock = new TimeSource(this::now, elapsedNanos::get);
    private final MemoryStores stores = new MemoryStores(MemoryStores.USUAL_SIZE, clock::micros);

    TestLimits() {}

    /** Gives every caller all of its quota back, and forgets every {@code Idempotency-Key}. The clock stays where it is. */
    public void reset() {
        stores.clear();
    }

    /** Moves the limits' clock forward. */
    public void advance(Duration time) {
        Assert.isTrue(!time.isNegative(), "The limits' clock never runs backwards");
        elapsedNanos.addAndGet(time.toNanos());
    }

    /** The time on the limits' clock. It starts at the real one. */
    public Instant now() {
        return start.plusNanos(elapsedNanos.get());
    }

    @Bean
    TimeSource sluiceTestClock() {
        return clock;
    }

    @Bean
    MemoryStores sluiceTestStores() {
        return stores;
    }
}
