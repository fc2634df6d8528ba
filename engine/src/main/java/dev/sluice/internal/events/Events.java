package dev.sluice.internal.events;

import io.micrometer.core.instrument.MeterRegistry;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Sends each event to any webhook, the log and a metric. */
public record Events(MeterRegistry meters, @Nullable Outbox outbox, Consumer<String> log) {
    public Events(MeterRegistry meters, @Nullable Outbox outbox) {
        this(
                meters,
                outbox,
                json -> LoggerFactory.getLogger("dev.sluice.events").info("{}", json));
    }

    /** Queues and logs an event that is about no one limit. It fails if the store does. */
    public Mono<Void> raise(Event event, Scheduler worker) {
        return queue(event).publishOn(worker).doOnSuccess(queued -> log(event, "", ""));
    }

    /** Leaves an event in the outbox, unless it is there already. It fails if the store does. */
    public Mono<Void> queue(Event event) {
        return outbox == null ? Mono.empty() : outbox.add(event);
    }

    public void log(Event event, String limit, String plan) {
        log.accept(event.toJson());
        meters.counter("sluice.events", "type", event.type(), "limit", limit, "plan", plan)
                .increment();
    }

    /** Whether so much is undelivered that events which can wait should. */
    public boolean isBackedUp() {
        return outbox != null && outbox.isBackedUp();
    }
}
