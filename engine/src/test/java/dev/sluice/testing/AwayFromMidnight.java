package dev.sluice.testing;

import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Holds a test class back during the last moments of a day. Redis and the built jar count on the machine's clock, which no test
 * can move, so a day or a month must not end under them. JUnit finds this extension by itself.
 */
public final class AwayFromMidnight implements BeforeAllCallback {

    private static final Duration LONGEST_CLASS = Duration.ofMinutes(2);

    @Override
    public void beforeAll(ExtensionContext context) throws InterruptedException {
        Duration left = Duration.between(LocalTime.now(ZoneOffset.UTC), LocalTime.MAX);
        if (left.compareTo(LONGEST_CLASS) < 0) {
            Thread.sleep(left.plusSeconds(1).toMillis());
        }
    }
}
