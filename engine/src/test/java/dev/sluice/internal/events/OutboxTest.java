package dev.sluice.internal.events;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.MemoryMapStore;
import dev.sluice.internal.time.VirtualLoop;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Two replicas on one store, on a clock that the test moves. */
class OutboxTest {
    private static final Instant START = Instant.parse("2027-01-15T12:00:00Z");

    private final MapStore store = new MemoryMapStore(1000);
    private final MeterRegistry meters = new SimpleMeterRegistry();

    /** The second of each attempt, and its event. */
    private final List<String> attempts = new ArrayList<>();

    private Instant now = START;
    private Mono<Receiver.Answer> answer = answer(200, 0);
    private final Outbox first = replica();
    private final Outbox second = replica();

    @Test
    void anEventThatBothRaiseIsDeliveredOnceAndThenLeavesTheStore() {
        add(first, "a");
        run(2, 1, second);
        add(second, "a");
        run(70, 1, first, second);

        assertThat(attempts).containsExactly("0 a");
        assertThat(store.entries("outbox").count().block()).isZero();
    }

    @Test
    void retriesStartWithinSecondsAndGoOnForThreeDays() {
        answer = answer(500, 0);
        add(first, "a");
        run(30, 1, first, second);
        assertThat(attempts).containsExactly("0 a", "1 a", "5 a", "18 a");

        run(4 * 86_400, 600, first, second);

        assertThat(Long.parseLong(attempts.get(attempts.size() - 1).split(" ", -1)[0]))
                .isBetween(71 * 3600L, 72 * 3600L);
        assertThat(meters.counter("sluice.webhooks", "result", "dropped").count())
                .isOne();
    }

    @Test
    void anAttemptThatDiesWithItsReplicaIsMadeByAnother() {
        answer = Mono.never();
        add(first, "a");
        first.deliver().subscribe();
        answer = answer(200, 0);

        run(60, 1, second);

        assertThat(attempts).containsExactly("0 a", "20 a");
    }

    @Test
    void retryAfterPausesEveryEventOnEveryReplica() {
        answer = answer(429, 40);
        add(first, "a");
        run(1, 1, first);
        answer = answer(200, 0);
        add(second, "b");

        run(60, 1, second);

        assertThat(attempts).containsExactlyInAnyOrder("0 a", "40 a", "40 b");
    }

    @Test
    void goneStopsDeliveriesUntilAReplicaStarts() {
        answer = answer(410, 0);
        add(first, "a");
        run(100, 1, first, second);
        assertThat(attempts).containsExactly("0 a");
        assertThat(second.finding()).contains("410 Gone");
        answer = answer(200, 0);

        run(5, 1, replica());

        assertThat(attempts).containsExactly("0 a", "100 a");
    }

    private void run(int seconds, int step, Outbox... replicas) {
        for (int i = 0; i < seconds; i += step) {
            Stream.of(replicas).forEach(replica -> replica.deliver().block());
            now = now.plusSeconds(step);
        }
    }

    private void add(Outbox replica, String id) {
        replica.add(new Event(id, "test", now, Map.of())).block();
    }

    private Outbox replica() {
        Receiver receiver = (id, json) -> {
            attempts.add(Duration.between(START, now).toSeconds() + " " + id);
            return answer;
        };
        return new Outbox(
                store, receiver, () -> now, new CountedLog(new VirtualLoop()), meters, Schedulers.immediate());
    }

    private static Mono<Receiver.Answer> answer(int status, int retryAfter) {
        return Mono.just(new Receiver.Answer(status, "status " + status, Duration.ofSeconds(retryAfter)));
    }
}
