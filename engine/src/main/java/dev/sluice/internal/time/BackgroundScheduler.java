package dev.sluice.internal.time;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * Runs all periodic work. A task may block, since there is a thread for each, and one that throws is run again. Tasks run only
 * between the start and the stop, so none meets a part of the app that has been closed.
 */
public final class BackgroundScheduler implements SmartLifecycle, AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(BackgroundScheduler.class);

    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

    /** What is repeated. */
    @FunctionalInterface
    public interface Task {
        void run() throws InterruptedException;
    }

    private final ScheduledThreadPoolExecutor threads;
    private final Duration afterAFailure;
    private final CountDownLatch started = new CountDownLatch(1);

    public BackgroundScheduler() {
        this(Duration.ofSeconds(5));
    }

    BackgroundScheduler(Duration afterAFailure) {
        var factory = new CustomizableThreadFactory("sluice-background-");
        factory.setDaemon(true);
        this.threads = new ScheduledThreadPoolExecutor(0, factory);
        this.afterAFailure = afterAFailure;
    }

    /** Runs a task with this pause before each run. */
    public synchronized void repeat(String name, Duration pause, Task task) {
        threads.setCorePoolSize(threads.getCorePoolSize() + 1);
        long nanos = Math.max(1, pause.toNanos());
        var unused = threads.scheduleWithFixedDelay(
                () -> {
                    try {
                        started.await();
                        attempt(name, task);
                    } catch (InterruptedException stopping) {
                        Thread.currentThread().interrupt();
                    }
                },
                nanos,
                nanos,
                TimeUnit.NANOSECONDS);
    }

    /** A thread for work on a store's answers, which starts when it is needed. Unlike a task, it goes on until it is disposed. */
    public static Scheduler worker(String name) {
        return Schedulers.newBoundedElastic(
                1, Schedulers.DEFAULT_BOUNDED_ELASTIC_QUEUESIZE, "sluice-" + name, 60, true);
    }

    /** Runs a task and logs its failure, which the executor would swallow. The app says whether a lack of memory ends the process. */
    private void attempt(String name, Task task) throws InterruptedException {
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            if (e instanceof OutOfMemoryError) {
                Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), e);
            }
            if (isRunning()) {
                log.error("The background task \"{}\" failed, and will be tried again", name, e);
                Thread.sleep(afterAFailure.toMillis());
            }
        }
    }

    /** Interrupts the runs that are under way, and waits briefly for their end. */
    @Override
    public void close() {
        threads.shutdownNow();
        try {
            threads.awaitTermination(STOP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void start() {
        started.countDown();
    }

    @Override
    public void stop() {
        close();
    }

    @Override
    public boolean isRunning() {
        return started.getCount() == 0 && !threads.isShutdown();
    }

    @Override
    public boolean isPauseable() {
        return false;
    }

    @Override
    public int getPhase() {
        return Integer.MIN_VALUE;
    }
}
