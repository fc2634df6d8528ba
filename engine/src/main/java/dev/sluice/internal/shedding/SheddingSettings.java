package dev.sluice.internal.shedding;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * The arguments of {@code LoadShedding}.
 *
 * @param max over this, requests are shed even if the upstream is healthy
 */
public record SheddingSettings(int min, int max, Duration longestWait, boolean isShadow) {

    public static final SheddingSettings DEFAULTS =
            new SheddingSettings(1, Integer.MAX_VALUE, Duration.ofMillis(500), false);

    double clamp(double limit) {
        return Math.max(min, Math.min(limit, max));
    }

    long longestWaitMicros() {
        return TimeUnit.MICROSECONDS.convert(longestWait);
    }
}
