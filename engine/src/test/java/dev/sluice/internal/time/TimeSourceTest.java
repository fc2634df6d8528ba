package dev.sluice.internal.time;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.api.Test;

class TimeSourceTest {

    private static final Instant START = Instant.parse("2027-01-31T23:00:00Z");

    private Instant wall = START;
    private long ticks = -5;
    private final TimeSource clock = new TimeSource(() -> wall, () -> ticks);

    @Test
    void afterASuspendItCatchesUpWithinASecond() {
        wall = wall.plus(Duration.ofHours(9));

        pass(Duration.ofSeconds(1));

        assertThat(counted()).isEqualTo(START.plus(Duration.ofHours(9).plusSeconds(1)));
    }

    @Test
    void whenTheWallClockIsSetBackItRunsOnMoreSlowlyUntilTheyMeet() {
        wall = wall.minusSeconds(60);
        Duration step = Duration.ofMillis(160);

        for (int i = 0; i < 6100; i++) {
            Instant before = counted();
            pass(step);
            assertThat(Duration.between(before, counted())).isBetween(Duration.ofMillis(150), step);
        }

        assertThat(counted()).isEqualTo(wall);
    }

    private void pass(Duration time) {
        wall = wall.plus(time);
        ticks += time.toNanos();
    }

    private Instant counted() {
        return Instant.EPOCH.plus(clock.micros(), ChronoUnit.MICROS);
    }
}
