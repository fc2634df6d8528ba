package dev.sluice.internal.time;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class BackgroundSchedulerTest {

    @AutoClose
    private final BackgroundScheduler scheduler = new BackgroundScheduler(Duration.ZERO);

    private final AtomicInteger runs = new AtomicInteger();

    @BeforeEach
    void start() {
        scheduler.start();
    }

    @Test
    void aTaskThatThrowsIsRunAgain() {
        scheduler.repeat("test", Duration.ofMillis(10), () -> {
            switch (runs.incrementAndGet()) {
                case 1 -> throw new IllegalStateException("expected by the test");
                case 2 -> throw new NoClassDefFoundError("expected by the test");
                default -> {}
            }
        });

        await().until(() -> runs.get() > 2);
    }

    @Test
    void aTaskThatBlocksHoldsUpNoOtherAndHasEndedOnceAllStop() {
        AtomicBoolean blocking = new AtomicBoolean();
        scheduler.repeat("stuck", Duration.ZERO, () -> {
            blocking.set(true);
            try {
                new Semaphore(0).acquire();
            } finally {
                blocking.set(false);
            }
        });
        await().untilTrue(blocking);

        scheduler.repeat("other", Duration.ofMillis(10), runs::incrementAndGet);
        await().until(() -> runs.get() > 2);
        scheduler.stop();

        assertThat(blocking).isFalse();
    }
}
