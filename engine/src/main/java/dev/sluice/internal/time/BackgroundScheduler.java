package dev.sluice.internal.time;

import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import reactor.core.Disposable;

/** Runs all periodic work. A task may block, since there is a thread for each, and one that throws is run again. */
public final class BackgroundScheduler implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(BackgroundScheduler.class);

    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

    /** What is repeated. */
    @FunctionalInterface
    public interface Task {
        void run() throws InterruptedException;
    }

    private final ScheduledThreadPoolExecutor threads;
    private final Duration afterAFailure;

    public BackgroundScheduler() {
        this(Duration.ofSeconds(5));
    }

    BackgroundScheduler(Duration afterAFailure) {
        var factory = new CustomizableThreadFactory("sluice-background-");
        factory.setDaemon(true);
        this.threads = new ScheduledThreadPoolExecutor(0, factory);
        this.afterAFailure = afterAFailure;
    }

    /**
     * Runs a task with this pause before each run. Disposing of it interrupts a run that is under way, and waits briefly
     * for its end.
     */
    public synchronized Disposable repeat(String name, Duration pause, Task task) {
        threads.setCorePoolSize(threads.getCorePoolSize() + 1);
        Repetition repetition = new Repetition(name, task);
        long nanos = Math.max(1, pause.toNanos());
        Future<?> runs = threads.scheduleWithFixedDelay(repetition::run, nanos, nanos, TimeUnit.NANOSECONDS);
        return () -> repetition.stop(runs);
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }

    private final class Repetition {

        private final String name;
        private final Task task;
        private final Semaphore running = new Semaphore(1);
        private volatile boolean stopped;

        Repetition(String name, Task task) {
            this.name = name;
            this.task = task;
        }

        void run() {
            if (running.tryAcquire()) {
                try {
                    attempt();
                } catch (InterruptedException stopping) {
                    Thread.currentThread().interrupt();
                } finally {
                    running.release();
                }
            }
        }

        /** Runs the task, and logs a failure. The executor would end a task at its first failure, and say nothing. Whether a lack of memory ends the process is for the app to say. */
        private void attempt() throws InterruptedException {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                if (e instanceof OutOfMemoryError) {
                    Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
                }
                if (!stopped && !threads.isShutdown()) {
                    log.error("The background task \"{}\" failed, and will be tried again", name, e);
                    Thread.sleep(afterAFailure.toMillis());
                }
            }
        }

        void stop(Future<?> runs) {
            stopped = true;
            try {
                if (runs.cancel(true) && !running.tryAcquire(STOP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)) {
                    log.debug("The background task \"{}\" has not ended yet", name);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
