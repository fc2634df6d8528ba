package dev.sluice.internal.time;

import io.netty.util.concurrent.EventExecutor;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import reactor.core.Fuseable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** The one thread on which a request's steps and timers run. The defaults are for work that has no such thread. */
@FunctionalInterface
public interface RequestLoop extends Executor {

    /** Runs each step where it arises. */
    RequestLoop NONE = Runnable::run;

    static RequestLoop of(EventExecutor eventLoop) {
        return new OnNetty(eventLoop);
    }

    default boolean isCurrent() {
        return true;
    }

    /** The scheduler for timers. Reactor's own takes a lock to cancel one, which could block an event loop. */
    default Scheduler timers() {
        return Schedulers.parallel();
    }

    /** Runs a step on this loop, at once if that is the current thread. */
    default void run(Runnable step) {
        if (isCurrent()) {
            step.run();
        } else {
            execute(step);
        }
    }

    /** Starts asynchronous work on this loop. */
    default <T> Mono<T> call(Supplier<Mono<T>> work) {
        return Mono.defer(() -> isCurrent() ? work.get() : Mono.defer(work).subscribeOn(timers()));
    }

    /** Brings a result back to this loop, from whichever thread produces it. */
    default <T> Mono<T> resume(Mono<T> result) {
        return result instanceof Fuseable.ScalarCallable
                ? result
                : result.publishOn(Schedulers.fromExecutor(this::run));
    }

    /** A Netty event loop. */
    record OnNetty(EventExecutor eventLoop) implements RequestLoop {
        @Override
        public void execute(Runnable step) {
            eventLoop.execute(step);
        }

        @Override
        public boolean isCurrent() {
            return eventLoop.inEventLoop();
        }

        @Override
        public Scheduler timers() {
            return Schedulers.fromExecutorService(eventLoop);
        }
    }
}
