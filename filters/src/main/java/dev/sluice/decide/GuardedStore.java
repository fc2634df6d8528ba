package dev.sluice.decide;

import static java.util.Objects.requireNonNull;

import dev.sluice.load.InlineLimit;
import dev.sluice.match.Charge;
import dev.sluice.match.Counter;
import dev.sluice.policy.Layer;
import dev.sluice.policy.Limit;
import dev.sluice.store.Operation;
import dev.sluice.store.Store;
import dev.sluice.store.StoreException;
import dev.sluice.store.StoreException.Reason;
import dev.sluice.store.Verdict;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreaker.State;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/**
 * A store behind a deadline and a circuit breaker. While the breaker is not closed no request waits on the store: a
 * probe in the background finds out when it is back.
 */
public final class GuardedStore implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(GuardedStore.class);

    private static final int DEADLINE_STEPS = 5;
    private static final Duration FIRST_CALL_DEADLINE = Duration.ofSeconds(5);
    private static final Duration BETWEEN_PROBES = Duration.ofSeconds(1);

    /** Three failures in the last six calls open it, and one good probe closes it. */
    private static final CircuitBreakerConfig BREAKER = CircuitBreakerConfig.custom()
            .slidingWindowSize(6)
            .minimumNumberOfCalls(3)
            .failureRateThreshold(50)
            .permittedNumberOfCallsInHalfOpenState(1)
            .build();

    /** A real charge, because a store that is full or read-only still answers a ping. */
    private static final List<Operation> PROBE = List.of(new Operation.Take(List.of(probeCharge())));

    private final Store store;
    private final Duration deadline;
    private final MeterRegistry meters;
    private final CircuitBreaker breaker = CircuitBreaker.of("sluice-store", BREAKER);
    private final SharedCalls calls;
    private final Disposable.Swap nextProbe = Disposables.swap();
    private final AtomicReference<@Nullable StoreException> failure = new AtomicReference<>();

    public GuardedStore(Store store, Duration deadline, MeterRegistry meters) {
        this.store = store;
        this.deadline = deadline;
        this.meters = meters;
        this.calls = new SharedCalls(operations -> call(operations, deadline));
        breaker.getEventPublisher().onStateTransition(event -> {
            if (event.getStateTransition().getToState() == State.OPEN) {
                probeLater();
            }
        });
        Gauge.builder("sluice.store.breaker.open", breaker, it -> it.getState() == State.CLOSED ? 0 : 1)
                .register(meters);
        Stream.of(Reason.values()).forEach(this::failures);
    }

    /** Makes the first call, which is slow in a new JVM, before any request has to. Blocks, and never fails. */
    public void warmUp() {
        call(PROBE, FIRST_CALL_DEADLINE)
                .doOnNext(verdicts -> log.info("Counting in {}", store))
                .doOnError(error -> breaker.transitionToOpenState())
                .onErrorComplete()
                .block();
    }

    Mono<Verdict> run(Operation operation) {
        StoreException latest = failure.get();
        return latest != null && breaker.getState() != State.CLOSED ? Mono.error(latest) : calls.run(operation);
    }

    /** What went wrong with the latest call; null if it succeeded. */
    public @Nullable StoreException failure() {
        return failure.get();
    }

    public String breakerState() {
        return breaker.getState().name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private Mono<List<Verdict>> call(List<Operation> operations, Duration allowed) {
        long start = System.nanoTime();
        return store.run(operations)
                .timeout(
                        silence(allowed),
                        Mono.error(
                                () -> new StoreException(Reason.TIMEOUT, "no answer in " + allowed.toMillis() + " ms")))
                .doOnNext(verdicts -> succeeded(System.nanoTime() - start))
                .doOnError(StoreException.class, error -> failed(System.nanoTime() - start, error));
    }

    /**
     * Counts the deadline in steps, each timed from the end of the one before. A pause of this process uses up one step
     * however long it is, so it cannot pass for the store's silence.
     */
    private static Mono<Void> silence(Duration allowed) {
        return Mono.delay(allowed.dividedBy(DEADLINE_STEPS))
                .repeat(DEADLINE_STEPS - 1)
                .then();
    }

    private void succeeded(long nanos) {
        breaker.onSuccess(nanos, TimeUnit.NANOSECONDS);
        if (failure.getAndSet(null) != null) {
            log.info("{} answers again; counters are shared", store);
        }
    }

    private void failed(long nanos, StoreException error) {
        failures(error.reason()).increment();
        StoreException before = failure.getAndSet(error);
        if (before == null || before.reason() != error.reason()) {
            log.warn(
                    "{} is failing ({}); limits follow their on-store-failure mode until it answers",
                    store,
                    error.getMessage());
        }
        breaker.onError(nanos, TimeUnit.NANOSECONDS, error);
    }

    private void probeLater() {
        nextProbe.replace(Mono.delay(BETWEEN_PROBES)
                .doOnNext(tick -> breaker.transitionToHalfOpenState())
                .flatMap(tick -> call(PROBE, deadline))
                .onErrorComplete()
                .subscribe());
    }

    private io.micrometer.core.instrument.Counter failures(Reason reason) {
        return meters.counter("sluice.store.failures", "reason", reason.toString());
    }

    private static Charge probeCharge() {
        Limit limit =
                requireNonNull(new InlineLimit(Layer.IP, Map.of("limit", "1000/s"), "probe").on("", "probe", null));
        return new Charge(limit, new Counter("probe"), 1);
    }

    @Override
    public void close() {
        nextProbe.dispose();
    }
}
