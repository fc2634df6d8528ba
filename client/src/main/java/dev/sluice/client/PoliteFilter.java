package dev.sluice.client;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFilterFunction;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import reactor.core.publisher.Mono;

/**
 * Slows down before it is refused, and waits and tries again if it is. Calls through one instance share what it knows of
 * a host.
 *
 * <pre>{@code
 * WebClient.builder().filter(PoliteFilter.create().withIdempotencyKeys()).build();
 * }</pre>
 */
public final class PoliteFilter implements ExchangeFilterFunction {
    private static final String IDEMPOTENCY_KEY = "Idempotency-Key";
    private static final Duration MAX_BACKOFF = Duration.ofSeconds(60);
    private static final double MAX_JITTER = 0.25;
    private static final int MAX_HOSTS = 10_000;

    private final int attempts;
    private final Duration longestWait;
    private final boolean addsKeys;
    private final Cache<List<String>, HostThrottle> throttles =
            Caffeine.newBuilder().maximumSize(MAX_HOSTS).executor(Runnable::run).build();

    private PoliteFilter(int attempts, Duration longestWait, boolean addsKeys) {
        if (attempts < 1 || longestWait.isNegative() || longestWait.toDays() > 365) {
            throw new IllegalArgumentException("Expected at least one attempt, and a wait from zero to a year");
        }
        this.attempts = attempts;
        this.longestWait = longestWait;
        this.addsKeys = addsKeys;
    }

    /** A filter with five attempts, and waits of up to a minute each. */
    public static PoliteFilter create() {
        return new PoliteFilter(5, MAX_BACKOFF, false);
    }

    /** How often a request is sent at most, the first time included. */
    public PoliteFilter withAttempts(int attempts) {
        return new PoliteFilter(attempts, longestWait, addsKeys);
    }

    /** A 429 that asks for a longer wait is handed back at once. */
    public PoliteFilter withLongestWait(Duration longestWait) {
        return new PoliteFilter(attempts, longestWait, addsKeys);
    }

    /** Gives each POST and PATCH that has no {@code Idempotency-Key} a random one, so that it can be repeated. */
    public PoliteFilter withIdempotencyKeys() {
        return new PoliteFilter(attempts, longestWait, true);
    }

    @Override
    public Mono<ClientResponse> filter(ClientRequest request, ExchangeFunction next) {
        return send(
                addsKeys && !isRepeatable(request)
                        ? ClientRequest.from(request)
                                .header(IDEMPOTENCY_KEY, UUID.randomUUID().toString())
                                .build()
                        : request,
                next,
                1);
    }

    private Mono<ClientResponse> send(ClientRequest request, ExchangeFunction next, int attempt) {
        HostThrottle throttle = throttles.get(quotaOwner(request), unused -> new HostThrottle(longestWait));
        return throttle.inTurn(Mono.defer(() -> next.exchange(request))).flatMap(response -> {
            if (response.statusCode().value() != HttpStatus.TOO_MANY_REQUESTS.value()
                    || attempt == attempts
                    || !isRepeatable(request)) {
                return Mono.just(response);
            }
            Duration told = QuotaHint.retryAfter(response.headers().asHttpHeaders());
            Duration wait = requireNonNullElse(told, backoff(attempt));
            boolean isInVain =
                    told == null && response.headers().header("x-should-retry").contains("false");
            return isInVain || wait.compareTo(longestWait) > 0
                    ? Mono.just(response)
                    : response.releaseBody()
                            .onErrorComplete()
                            .then(Mono.delay(withJitter(wait)))
                            .then(Mono.defer(() -> send(request, next, attempt + 1)));
        });
    }

    private static Duration backoff(int attempt) {
        return Duration.ofSeconds(Math.min(1L << Math.min(attempt - 1, 6), MAX_BACKOFF.toSeconds()));
    }

    private Duration withJitter(Duration wait) {
        long millis = wait.toMillis()
                + (long) (wait.toMillis() * ThreadLocalRandom.current().nextDouble(MAX_JITTER));
        return Duration.ofMillis(Math.min(millis, longestWait.toMillis()));
    }

    private static boolean isRepeatable(ClientRequest request) {
        return request.headers().containsHeader(IDEMPOTENCY_KEY)
                || !(request.method().equals(HttpMethod.POST)
                        || request.method().equals(HttpMethod.PATCH));
    }

    /** Whose quota a call spends. Calls with other credentials have other quotas. */
    private static List<String> quotaOwner(ClientRequest request) {
        return List.of(
                String.valueOf(request.url().getRawAuthority()),
                String.valueOf(request.headers().getFirst(HttpHeaders.AUTHORIZATION)),
                String.valueOf(request.headers().getFirst("X-API-Key")));
    }
}
