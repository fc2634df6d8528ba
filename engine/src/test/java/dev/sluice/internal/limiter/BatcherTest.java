package dev.sluice.internal.limiter;

import static dev.sluice.testing.Charges.allFit;
import static dev.sluice.testing.Charges.charge;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.testing.DrivenStore;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;
import reactor.test.StepVerifier;

class BatcherTest {

    private static final Operation REQUEST = new Operation.Take(List.of(charge("100000/d", "a")));

    private final MemoryStore memory = new MemoryStore(10, () -> DrivenStore.START);
    private final List<Integer> batchSizes = new ArrayList<>();
    private final List<CallDeadline> silences = new ArrayList<>();
    private final Queue<Sinks.Empty<Void>> inFlight = new ArrayDeque<>();

    private int mostInACall = Integer.MAX_VALUE;

    /** The memory store, answering only when the test lets it. */
    private final Batcher batcher = new Batcher(
            (requests, silence) -> {
                silences.add(silence);
                Sinks.Empty<Void> gate = Sinks.empty();
                batchSizes.add(requests.size());
                inFlight.add(gate);
                return gate.asMono()
                        .doOnSuccess(open -> requests.stream()
                                .limit(mostInACall)
                                .forEach(queued -> queued.succeed(memory.runNow(queued.operation))));
            },
            Duration.ofMillis(25));

    @Test
    void aLoneRequestGoesAtOnceAndThoseBehindItShareACall() {
        List<CompletableFuture<StoreResult>> results = send(4);
        assertThat(batchSizes).containsExactly(1);

        answerAll();

        assertThat(batchSizes).containsExactly(1, 3);
        assertThat(results)
                .map(result -> result.join().readings().get(0).remaining())
                .containsExactly(99_999L, 99_998L, 99_997L, 99_996L);
    }

    @Test
    void requestsThatAnEventLoopReadsInOneTurnShareACall() {
        Queue<Runnable> loop = new ArrayDeque<>();
        Stream.generate(() -> batcher.run(REQUEST, 0, loop::add)).limit(5).forEach(Mono::subscribe);

        loop.remove().run();

        assertThat(batchSizes).containsExactly(5);
    }

    @Test
    void whatAStoreLeavesUndoneIsFirstInTheNextCall() {
        mostInACall = 2;
        List<CompletableFuture<StoreResult>> results = send(6);
        answerAll();
        assertThat(batchSizes).containsExactly(1, 5, 3, 1);
        assertThat(results)
                .map(result -> 100_000 - result.join().readings().get(0).remaining())
                .containsExactly(1L, 2L, 3L, 4L, 5L, 6L);
    }

    @Test
    void callsAndTheQueueAreBounded() {
        send(1 + Batcher.MAX_WAITING);

        StepVerifier.create(batcher.run(REQUEST, 0, Runnable::run)).verifyError(Batcher.Overloaded.class);
        answerAll();
        assertThat(Collections.max(batchSizes)).isEqualTo(Batcher.CHARGES_PER_CALL);
        assertThat(batchSizes.stream().mapToInt(size -> size).sum()).isEqualTo(1 + Batcher.MAX_WAITING);
    }

    @Test
    void aFailedCallFailsThoseWaitingAndNoLaterOne() {
        List<CompletableFuture<StoreResult>> failed = send(3);
        inFlight.remove().tryEmitError(new StoreException(StoreException.Reason.TIMEOUT, "silent", true));
        List<CompletableFuture<StoreResult>> later = send(1);
        answerAll();

        assertThat(failed).map(result -> failureOf(result).reason()).containsOnly(StoreException.Reason.TIMEOUT);
        assertThat(allFit(later.get(0).join())).isTrue();
    }

    @Test
    void aBacklogThatTheStoreCausesFailsAsTheStoreWould() {
        List<CompletableFuture<StoreResult>> results = send(1 + Batcher.MAX_WAITING);
        silences.get(0).count(Schedulers.parallel()).block();

        assertThat(failureOf(send(1).get(0)).reason()).as("one too many").isEqualTo(StoreException.Reason.SLOW);
        answerAll();
        assertThat(allFit(results.get(0).join())).isTrue();
        assertThat(failureOf(results.get(1)).reason())
                .as("waited a whole deadline")
                .isEqualTo(StoreException.Reason.SLOW);
        assertThat(batchSizes).containsExactly(1);
    }

    private static StoreException failureOf(CompletableFuture<StoreResult> result) {
        return (StoreException) result.handle((answer, error) -> error).getNow(null);
    }

    private List<CompletableFuture<StoreResult>> send(int requests) {
        return Stream.generate(() -> batcher.run(REQUEST, 0, Runnable::run).toFuture())
                .limit(requests)
                .toList();
    }

    private void answerAll() {
        while (!inFlight.isEmpty()) {
            inFlight.remove().tryEmitEmpty();
        }
    }
}
