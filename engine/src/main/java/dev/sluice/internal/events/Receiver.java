package dev.sluice.internal.events;

import java.time.Duration;
import reactor.core.publisher.Mono;

/** Where the outbox delivers events. */
@FunctionalInterface
public interface Receiver {
    /**
     * What became of one attempt.
     *
     * @param status 0 if there was no answer
     * @param why the same in words
     * @param retryAfter how long the receiver has asked to be left alone
     */
    record Answer(int status, String why, Duration retryAfter) {}

    /** Makes one attempt. It never fails. */
    Mono<Answer> post(String id, String json);
}
