package dev.sluice.internal.keys;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.time.VirtualLoop;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** A cold gateway gets 120 new keys a second, for a minute. */
class LookUpQueueTest {

    private static final Duration PATIENCE = Duration.ofSeconds(2);
    private static final int KEYS = 120 * 60;

    private final VirtualLoop loop = new VirtualLoop();
    private final LookUpQueue queue = new LookUpQueue(64, PATIENCE, () -> loop.micros() * 1000);

    /** When each of the service's workers is free. */
    private final PriorityQueue<Long> workers = new PriorityQueue<>();

    @ParameterizedTest
    @CsvSource({"1000, 800, 4500", "40, 800, 2800", "8, 800, 400", "1000, 1900, 1500"})
    void mostOfWhatAServiceCanAnswerReachesAClientThatStillWaits(int count, int millis, int atLeast) {
        IntStream.range(0, count).forEach(i -> workers.add(0L));
        List<Boolean> inTime = new ArrayList<>();

        for (int i = 0; i < KEYS; i++) {
            loop.runFor(Duration.ofSeconds(1).dividedBy(120));
            long start = loop.micros();
            queue.run(() -> answer(millis), Mono.just(false))
                    .subscribe(
                            isAnswered -> inTime.add(isAnswered && loop.micros() - start < PATIENCE.toNanos() / 1000));
        }
        loop.runFor(Duration.ofSeconds(20));

        assertThat(inTime).hasSize(KEYS).filteredOn(is -> is).hasSizeGreaterThan(atLeast);
    }

    @Test
    void thousandsThatEndAtOnceDoNotOverflowTheStack() {
        Sinks.Empty<Integer> release = Sinks.empty();
        IntStream.range(0, 64)
                .forEach(i -> queue.run(release::asMono, Mono.empty()).subscribe());
        List<Integer> results = new ArrayList<>();
        IntStream.range(0, 5000)
                .forEach(i -> queue.run(() -> Mono.just(1), Mono.just(0)).subscribe(results::add));
        release.tryEmitEmpty();

        assertThat(results).hasSize(5000).filteredOn(result -> result == 1).hasSize(4096);
    }

    /** The next free worker takes so long. */
    private Mono<Boolean> answer(int millis) {
        long end = Math.max(workers.remove(), loop.micros()) + 1000L * millis;
        workers.add(end);
        return Mono.delay(Duration.of(end - loop.micros(), ChronoUnit.MICROS), loop)
                .thenReturn(true);
    }
}
