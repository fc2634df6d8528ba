package dev.sluice.internal.time;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.springframework.util.Assert;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.scheduler.Scheduler;

/** One thread's tasks and timers, on a clock that moves only while they are run. Simulations use it. */
public final class VirtualLoop implements RequestLoop, Scheduler {

    private record Task(long due, long number, Runnable action, Disposable handle) {}

    private final Queue<Task> tasks =
            new PriorityQueue<>(Comparator.comparingLong(Task::due).thenComparingLong(Task::number));
    private final Thread thread = Thread.currentThread();
    private final Instant start;
    private long nanos;
    private long scheduled;

    public VirtualLoop() {
        this(Instant.parse("2027-01-15T12:00:00Z"));
    }

    public VirtualLoop(Instant start) {
        this.start = start;
    }

    public TimeSource clock() {
        return new TimeSource(() -> start.plusNanos(nanos), () -> nanos);
    }

    public long micros() {
        return start.toEpochMilli() * 1000 + nanos / 1000;
    }

    public void runFor(Duration time) {
        long end = nanos + time.toNanos();
        while (!tasks.isEmpty() && tasks.element().due() <= end) {
            Task next = tasks.remove();
            nanos = next.due();
            if (!next.handle().isDisposed()) {
                next.action().run();
            }
        }
        nanos = end;
    }

    /** Runs the tasks that are due by a time, in microseconds since the Unix epoch. */
    public void runUntil(long time) {
        runFor(Duration.of(time - micros(), ChronoUnit.MICROS));
    }

    /** Runs the next task, whenever that is due. */
    public void runNext() {
        runFor(Duration.ofNanos(tasks.element().due() - nanos));
    }

    public Disposable after(Duration delay, Runnable action) {
        return schedule(action, delay.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public void execute(Runnable action) {
        schedule(action);
    }

    @Override
    public Scheduler timers() {
        return this;
    }

    @Override
    public long now(TimeUnit unit) {
        return unit.convert(nanos, TimeUnit.NANOSECONDS);
    }

    @Override
    public Disposable schedule(Runnable action) {
        return after(Duration.ZERO, action);
    }

    @Override
    public Disposable schedule(Runnable action, long delay, TimeUnit unit) {
        Assert.state(Thread.currentThread().equals(thread), "A real timer or thread has entered a simulation");
        Disposable handle = Disposables.single();
        tasks.add(new Task(nanos + unit.toNanos(Math.max(0, delay)), scheduled++, action, handle));
        return handle;
    }

    @Override
    public Disposable schedulePeriodically(Runnable action, long delay, long period, TimeUnit unit) {
        Disposable.Swap handle = Disposables.swap();
        handle.replace(schedule(
                () -> {
                    handle.replace(schedulePeriodically(action, period, period, unit));
                    action.run();
                },
                delay,
                unit));
        return handle;
    }

    @Override
    public Worker createWorker() {
        Disposable.Composite own = Disposables.composite();
        return new Worker() {
            @Override
            public Disposable schedule(Runnable action) {
                return kept(VirtualLoop.this.schedule(action));
            }

            @Override
            public Disposable schedulePeriodically(Runnable action, long delay, long period, TimeUnit unit) {
                return kept(VirtualLoop.this.schedulePeriodically(action, delay, period, unit));
            }

            private Disposable kept(Disposable task) {
                own.add(task);
                return task;
            }

            @Override
            public void dispose() {
                own.dispose();
            }
        };
    }
}
