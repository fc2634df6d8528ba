package dev.sluice.testing;

import dev.sluice.internal.time.TimeSource;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.context.annotation.Bean;

/** A gateway's clock that runs, and that a test can move forward. Give it to a gateway as a configuration. */
public final class MovableClock {

    private final AtomicLong aheadNanos = new AtomicLong();
    private final InstantSource wall = () -> Instant.now().plusNanos(aheadNanos.get());

    @Bean
    TimeSource clock() {
        return new TimeSource(wall, () -> System.nanoTime() + aheadNanos.get());
    }

    public Instant now() {
        return wall.instant();
    }

    public void advance(Duration time) {
        aheadNanos.addAndGet(time.toNanos());
    }
}
