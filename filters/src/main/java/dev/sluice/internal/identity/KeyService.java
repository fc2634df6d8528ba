package dev.sluice.internal.identity;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.identity.Introspection.Grant;
import dev.sluice.internal.overload.CountedLog;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.load.InlineLimit;
import dev.sluice.internal.proxy.OutboundHttp;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Scheduler;
import reactor.util.concurrent.Queues;

/**
 * Shields the key service. Look-ups wait in bounded queues, an address gets only so many that fail, and while the service
 * is silent it is only probed.
 */
public final class KeyService {

    private static final int AT_ONCE_FOR_REQUESTS = 64;
    private static final int MOST_WAITING = 4096;
    private static final int MOST_ADDRESSES = 50_000;
    private static final int SILENCES_UNTIL_PROBING = 3;
    private static final long MICROS_BETWEEN_PROBES = 250_000;
    private static final Limit FAILURES =
            requireNonNull(new InlineLimit(Layer.IP, Map.of("limit", "100/m"), "keys").on("", "failures", null));

    private final Introspection introspection;
    private final Duration deadline;
    private final Scheduler timers = OutboundHttp.timers();
    private final TimeSource clock;
    private final MeterRegistry meters;
    private final MemoryStore failures;
    private final Sinks.Many<Mono<Void>> forRequests = queue(AT_ONCE_FOR_REQUESTS);
    private final Sinks.Many<Mono<Void>> forRenewals = queue(Introspection.MOST_CONNECTIONS - AT_ONCE_FOR_REQUESTS);
    private final AtomicInteger silences = new AtomicInteger();
    private final AtomicLong nextProbe = new AtomicLong();
    private final AtomicBoolean failing = new AtomicBoolean();
    private final CountedLog countedLog;

    public KeyService(
            Introspection introspection,
            Duration deadline,
            TimeSource clock,
            CountedLog countedLog,
            MeterRegistry meters) {
        this.introspection = introspection;
        this.deadline = deadline;
        this.clock = clock;
        this.meters = meters;
        this.countedLog = countedLog;
        this.failures = new MemoryStore(MOST_ADDRESSES, clock::micros);
        Stream.of("active", "inactive", "failed", "limited")
                .forEach(result -> meters.counter("sluice.key.lookups", "result", result));
    }

    /**
     * Asks about a key, for a request from an address or, with null, to renew an answer. It is empty if the key is not
     * active, and fails with an {@link UncountableRequestException} within the deadline.
     */
    Mono<Grant> ask(String key, @Nullable String address) {
        return Mono.<Grant>create(sink -> {
                    AtomicBoolean givenUp = new AtomicBoolean();
                    sink.onCancel(() -> givenUp.set(true));
                    Mono<Void> job = Mono.defer(() -> givenUp.get() ? Mono.empty() : askNow(key, address))
                            .doOnSuccess(sink::success)
                            .doOnError(error -> {
                                if (!givenUp.get()) {
                                    sink.error(error);
                                }
                            })
                            .onErrorComplete()
                            .then();
                    if (!offer(job, address == null ? forRenewals : forRequests)) {
                        sink.error(unavailable());
                    }
                })
                .timeout(deadline, Mono.error(KeyService::unavailable), timers);
    }

    boolean isFailing() {
        return failing.get();
    }

    /** An address is checked only now, so that all it has queued is refused once its first look-ups have failed. */
    private Mono<Grant> askNow(String key, @Nullable String address) {
        Charge inactive = chargeOf("inactive", address);
        Charge failure = chargeOf("failed", address);
        if (isSpent(inactive) || isSpent(failure)) {
            count("limited");
            return Mono.error(
                    isSpent(failure)
                            ? unavailable()
                            : new UncountableRequestException(
                                    429, "Too many unknown keys have come from this address."));
        }
        long now = clock.micros();
        if (silences.get() >= SILENCES_UNTIL_PROBING
                && nextProbe.getAndUpdate(due -> due <= now ? now + MICROS_BETWEEN_PROBES : due) > now) {
            return Mono.error(unavailable());
        }
        return introspection
                .ask(key)
                .timeout(deadline, timers)
                .doOnSuccess(grant -> answered(grant != null))
                .switchIfEmpty(Mono.fromRunnable(() -> charge(inactive)))
                .doOnError(error -> {
                    failed(error);
                    charge(failure);
                })
                .onErrorMap(error -> unavailable());
    }

    private void answered(boolean isActive) {
        count(isActive ? "active" : "inactive");
        silences.set(0);
        failing.set(false);
    }

    /** A bad answer is no silence, or a client whose keys make the service fail could have it probed for everyone. */
    private void failed(Throwable error) {
        count("failed");
        failing.set(true);
        boolean hasAnswered = error instanceof Introspection.BadAnswer;
        silences.updateAndGet(before -> hasAnswered ? 0 : Math.min(before + 1, SILENCES_UNTIL_PROBING));
        countedLog.warn("A key could not be looked up ("
                + (hasAnswered
                        ? error.getMessage()
                        : NestedExceptionUtils.getMostSpecificCause(error)
                                .getClass()
                                .getSimpleName())
                + "); known keys keep working, and others get 503");
    }

    /** The service's own failures are counted apart, since they are no fault of the address. */
    private static @Nullable Charge chargeOf(String result, @Nullable String address) {
        return address == null ? null : new Charge(FAILURES, Counter.of(FAILURES, null, List.of(result, address)), 1);
    }

    private boolean isSpent(@Nullable Charge charge) {
        return charge != null
                && failures.runNow(new Operation.Inspect(charge, false))
                        .readings()
                        .get(0)
                        .isExceeded();
    }

    private void charge(@Nullable Charge failure) {
        if (failure != null) {
            failures.runNow(new Operation.Adjust(failure, 0, 0, 1));
        }
    }

    private void count(String result) {
        meters.counter("sluice.key.lookups", "result", result).increment();
    }

    private synchronized boolean offer(Mono<Void> job, Sinks.Many<Mono<Void>> queue) {
        return queue.tryEmitNext(job).isSuccess();
    }

    private static Sinks.Many<Mono<Void>> queue(int atOnce) {
        Sinks.Many<Mono<Void>> jobs = Sinks.unsafe()
                .many()
                .unicast()
                .onBackpressureBuffer(Queues.<Mono<Void>>get(MOST_WAITING).get());
        jobs.asFlux().flatMap(job -> job, atOnce).subscribe();
        return jobs;
    }

    private static UncountableRequestException unavailable() {
        return new UncountableRequestException(503, "The key cannot be checked right now.");
    }
}
