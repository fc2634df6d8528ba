package dev.sluice.internal.keys;

import dev.sluice.internal.keys.Introspection.Grant;
import dev.sluice.internal.limiter.LocalLimit;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.outbound.OutboundHttp;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig.SlidingWindowSynchronizationStrategy;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig.SlidingWindowType;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Shields the key service. Look-ups wait in bounded queues, an address gets only so many that fail, and while the service
 * is silent it is only probed.
 */
public final class KeyService {

    private static final int AT_ONCE_FOR_REQUESTS = 64;
    /** How many times as long as a request a look-up waits, since a late answer still serves the key's next request. */
    private static final int LONGER_THAN_A_REQUEST = 3;

    private static final long BEHIND_FOR = TimeUnit.SECONDS.toNanos(10);

    private final Introspection introspection;
    private final Duration deadline;
    private final Scheduler timers = OutboundHttp.timers();
    private final MeterRegistry meters;

    /** What each address has caused. The service's own failures are counted apart, since they are no fault of the address. */
    private final LocalLimit inactive;

    private final LocalLimit failures;

    /** A bad answer is no silence, or a client whose keys make the service fail could open the breaker for everyone. */
    private final CircuitBreaker breaker = CircuitBreaker.of(
            "keys",
            CircuitBreakerConfig.custom()
                    .slidingWindow(3, 3, SlidingWindowType.COUNT_BASED, SlidingWindowSynchronizationStrategy.LOCK_FREE)
                    .failureRateThreshold(100)
                    .waitDurationInOpenState(Duration.ofMillis(250))
                    .permittedNumberOfCallsInHalfOpenState(1)
                    .recordException(error -> !(error instanceof Introspection.BadAnswer))
                    .build());

    private final LookUpQueue forRequests;
    private final LookUpQueue forRenewals;
    private final TimeSource clock;
    private volatile long behindUntil;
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
        this.meters = meters;
        this.clock = clock;
        this.behindUntil = clock.nanos();
        this.forRequests = new LookUpQueue(AT_ONCE_FOR_REQUESTS, deadline, clock::nanos);
        this.forRenewals =
                new LookUpQueue(Introspection.MAX_CONNECTIONS - AT_ONCE_FOR_REQUESTS, deadline, clock::nanos);
        this.countedLog = countedLog;
        this.inactive = new LocalLimit(100, Duration.ofMinutes(1), 100, clock::micros);
        this.failures = new LocalLimit(100, Duration.ofMinutes(1), 100, clock::micros);
        Stream.of("active", "inactive", "failed", "limited", "dropped")
                .forEach(result -> meters.counter("sluice.key.lookups", "result", result));
    }

    /**
     * Asks about a key, for a request from an address or, with null, to renew an answer. It is empty if the key is not
     * active, and fails with an {@link UncountableRequestException}. */
    Mono<Grant> ask(String key, @Nullable String address) {
        return (address == null ? forRenewals : forRequests).run(() -> askNow(key, address), Mono.error(() -> {
            count("dropped");
            return address == null ? unavailable() : late();
        }));
    }

    /** An answer for a request, which waits for it until the deadline. */
    <T> Mono<T> inTime(Mono<T> answer, RequestLoop loop) {
        return answer.timeout(deadline, Mono.error(this::late), loop.timers());
    }

    private UncountableRequestException late() {
        behindUntil = clock.nanos() + BEHIND_FOR;
        countedLog.warn("The key service is behind: a request got 503 while it waited for its key to be looked up");
        return unavailable();
    }

    /** As the status shows it: up, failing, or behind if a request has lately waited in vain. */
    String state() {
        return isFailing() ? "failing" : clock.nanos() - behindUntil < 0 ? "behind" : "up";
    }

    boolean isFailing() {
        return failing.get();
    }

    /** An address is checked only now, so that all it has queued is refused once its first look-ups have failed. */
    private Mono<Grant> askNow(String key, @Nullable String address) {
        boolean causesFailures = address != null && failures.waitMicros(address) > 0;
        if (causesFailures || (address != null && inactive.waitMicros(address) > 0)) {
            count("limited");
            return Mono.error(
                    causesFailures
                            ? unavailable()
                            : new UncountableRequestException(
                                    429, "Too many unknown keys have come from this address."));
        }
        if (!breaker.tryAcquirePermission()) {
            return Mono.error(unavailable());
        }
        return introspection
                .ask(key)
                .timeout(deadline.multipliedBy(LONGER_THAN_A_REQUEST), timers)
                .doOnSuccess(grant -> answered(grant != null, address))
                .doOnError(error -> failed(error, address))
                .onErrorMap(error -> unavailable());
    }

    private void answered(boolean isActive, @Nullable String address) {
        if (!isActive && address != null) {
            inactive.charge(address);
        }
        count(isActive ? "active" : "inactive");
        breaker.onSuccess(0, TimeUnit.NANOSECONDS);
        failing.set(false);
    }

    private void failed(Throwable error, @Nullable String address) {
        if (address != null) {
            failures.charge(address);
        }
        count("failed");
        failing.set(true);
        boolean hasAnswered = error instanceof Introspection.BadAnswer;
        breaker.onError(0, TimeUnit.NANOSECONDS, error);
        countedLog.warn("A key could not be looked up ("
                + (hasAnswered
                        ? error.getMessage()
                        : NestedExceptionUtils.getMostSpecificCause(error)
                                .getClass()
                                .getSimpleName())
                + "); known keys keep working, and others get 503");
    }

    private void count(String result) {
        meters.counter("sluice.key.lookups", "result", result).increment();
    }

    private static UncountableRequestException unavailable() {
        return new UncountableRequestException(503, "The key cannot be checked right now.");
    }
}
