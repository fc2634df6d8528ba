package dev.sluice.internal.store;

import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread that repeats one blocking step until it is closed, and outlives a step that fails. */
public final class Background implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(Background.class);
    private static final Duration AFTER_A_FAILURE = Duration.ofSeconds(5);

    /** What is repeated. */
    @FunctionalInterface
    public interface Step {
        void run() throws InterruptedException;
    }

    private final Thread thread;
    private volatile boolean closed;

    public Background(String name, Runnable atTheEnd, Step step) {
        this.thread = new Thread(
                () -> {
                    try {
                        while (!closed) {
                            attempt(step);
                        }
                    } catch (InterruptedException stopped) {
                        Thread.currentThread().interrupt();
                    } finally {
                        atTheEnd.run();
                    }
                },
                name);
        thread.setDaemon(true);
        thread.start();
    }

    private void attempt(Step step) throws InterruptedException {
        try {
            step.run();
        } catch (RuntimeException e) {
            if (!closed) {
                log.error(
                        "A step of {} failed, and will be tried again",
                        Thread.currentThread().getName(),
                        e);
                Thread.sleep(AFTER_A_FAILURE.toMillis());
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        thread.interrupt();
    }
}
