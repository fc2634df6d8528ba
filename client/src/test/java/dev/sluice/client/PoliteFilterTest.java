package dev.sluice.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.scheduler.VirtualTimeScheduler;

/** On a clock that the test moves. {@code ClientIT} has the same filter against a real gateway. */
class PoliteFilterTest {
    private static final Instant START = Instant.parse("2027-01-15T12:00:00Z");

    private final VirtualTimeScheduler clock = VirtualTimeScheduler.getOrSet();
    private final List<Long> sentAt = new ArrayList<>();
    private final List<ClientRequest> sent = new ArrayList<>();
    private Duration roundTrip = Duration.ofMillis(10);
    private PoliteFilter filter = PoliteFilter.create();

    @BeforeEach
    void setTheClock() {
        clock.advanceTimeTo(START);
    }

    @AfterEach
    void giveTheClockBack() {
        VirtualTimeScheduler.reset();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Retry-After: 8",
                "Retry-After: Fri, 15 Jan 2027 12:00:08 GMT",
                "Retry-After: Fri, 15 Jan 2027 13:00:08 GMT|Date: Fri, 15 Jan 2027 13:00:00 GMT"
            })
    void itWaitsAsLongAsItIsToldAndUpToAQuarterMore(String headers) {
        assertThat(call(HttpMethod.GET, 1, number -> number == 0 ? response(429, headers) : response(200, "")))
                .containsExactly(200);

        assertThat(sentAt.get(1)).isBetween(8000L, 10_010L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "Retry-After: soon", "Retry-After: -1"})
    void withoutAdviceItBacksOffAndHandsBackTheFifthResponse(String headers) {
        assertThat(call(HttpMethod.GET, 1, number -> response(429, headers))).containsExactly(429);

        assertThat(sentAt).hasSize(5);
        IntStream.range(0, 4)
                .forEach(i -> assertThat(sentAt.get(i + 1) - sentAt.get(i) - 10).isBetween(1000L << i, 1250L << i));
    }

    @Test
    void theBackoffStopsGrowingAtAMinute() {
        filter = filter.withAttempts(9);

        call(HttpMethod.GET, 1, number -> response(429, ""));

        assertThat(sentAt.get(8) - sentAt.get(7)).isEqualTo(60_010);
    }

    @Test
    void aLongerWaitThanAllowedIsHandedBackAtOnceAndHoldsUpNobody() {
        filter = filter.withLongestWait(Duration.ofSeconds(5));

        assertThat(call(HttpMethod.GET, 3, number -> response(429, "Retry-After: 6")))
                .containsExactly(429, 429, 429);
        assertThat(sentAt).hasSize(3).allMatch(time -> time < 100);
    }

    @Test
    void aRefusalThatNoWaitHelpsIsHandedBackAtOnce() {
        assertThat(call(HttpMethod.GET, 1, number -> response(429, "x-should-retry: false")))
                .containsExactly(429);
        assertThat(sent).hasSize(1);
    }

    @Test
    void aPostIsRepeatedOnlyWithAKeyThatStaysTheSame() {
        call(HttpMethod.POST, 1, number -> response(429, "Retry-After: 1"));
        assertThat(sent).hasSize(1);

        sent.clear();
        filter = filter.withIdempotencyKeys();
        call(HttpMethod.PATCH, 2, number -> response(429, "Retry-After: 1"));

        assertThat(sent.stream()
                        .collect(Collectors.groupingBy(
                                request -> request.headers().getFirst("Idempotency-Key"), Collectors.counting()))
                        .values())
                .containsExactly(5L, 5L);
    }

    /** A window of 10 each 2 seconds, told in each family's words. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "RateLimit-Remaining: %1$d|RateLimit-Reset: %2$d",
                "X-RateLimit-Remaining: %1$d|X-RateLimit-Reset: %3$d",
                "X-RateLimit-Remaining: %1$d|X-RateLimit-Reset: %3$d000",
                "RateLimit: \"burst\";a=%1$d;w=%2$d",
                "RateLimit: \"day\";r=999;t=80000, \"slots\";r=0;t=1, \"burst\";r=%1$d;t=%2$d|RateLimit-Policy: \"slots\";q=1;qu=\"concurrent-requests\""
            })
    void concurrentCallsUseAllOfAQuotaAndAreNeverRefused(String headers) {
        Map<Long, Integer> used = new HashMap<>();

        List<Integer> statuses = call(HttpMethod.GET, 50, number -> {
            long second = now() / 1000;
            int left = 10 - used.merge(second / 2, 1, Integer::sum);
            return response(
                    left < 0 ? 429 : 200,
                    headers.formatted(Math.max(0, left), 2 - second % 2, START.getEpochSecond() + second / 2 * 2 + 2));
        });

        assertThat(statuses).hasSize(50).containsOnly(200);
        assertThat(sentAt).hasSize(50).allMatch(time -> time < 9000);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            200   | `RateLimit: "a";r=0;t=1|RateLimit-Policy: "a";q=5;w=1|RateLimit-Limit: 1`
            36010 | `RateLimit: "a";r=0;t=3600|RateLimit-Policy: "a";q=100;w=3600|RateLimit-Limit: 100`
            10    | `RateLimit: garbage;;=|RateLimit-Remaining: many`
            """)
    void aBucketIsPacedByItsRate(long millis, String headers) {
        call(HttpMethod.GET, 2, number -> response(200, headers));

        assertThat(sentAt.get(1)).isEqualTo(millis);
    }

    @ParameterizedTest
    @CsvSource({"200, RateLimit-Remaining: 9999", "200, ''", "404, ''"})
    void aSlowHostWithRoomGetsEveryCallAfterItsFirstAnswer(int status, String headers) {
        roundTrip = Duration.ofMillis(2500);

        call(HttpMethod.GET, 100, number -> response(status, headers));

        assertThat(sentAt).hasSize(100).allMatch(time -> time <= 2500);
    }

    @Test
    void aCallThatIsCancelledOrFailsGivesUpItsPlace() {
        ClientRequest request = ClientRequest.create(HttpMethod.GET, URI.create("http://api.test/"))
                .build();
        filter.filter(request, unused -> Mono.never()).subscribe().dispose();
        filter.filter(request, unused -> Mono.error(new IOException()))
                .onErrorComplete()
                .subscribe();

        call(HttpMethod.GET, 1, number -> response(200, ""));

        assertThat(sentAt).containsExactly(0L);
    }

    private List<Integer> call(HttpMethod method, int atOnce, IntFunction<ClientResponse> server) {
        ExchangeFunction exchange = request -> {
            sentAt.add(now());
            sent.add(request);
            return Mono.just(server.apply(sent.size() - 1)).delayElement(roundTrip);
        };
        CompletableFuture<List<Integer>> statuses = Flux.range(0, atOnce)
                .flatMap(i -> filter.filter(
                        ClientRequest.create(method, URI.create("http://api.test/"))
                                .build(),
                        exchange))
                .map(response -> response.statusCode().value())
                .collectList()
                .toFuture();
        clock.advanceTimeBy(Duration.ofHours(1));
        return statuses.getNow(null);
    }

    private long now() {
        return clock.now(TimeUnit.MILLISECONDS) - START.toEpochMilli();
    }

    private static ClientResponse response(int status, String headers) {
        ClientResponse.Builder response = ClientResponse.create(HttpStatusCode.valueOf(status));
        Stream.of(headers.split("\\|", -1))
                .filter(line -> !line.isEmpty())
                .map(line -> line.split(": ", 2))
                .forEach(parts -> response.header(parts[0], parts[1]));
        return response.build();
    }
}
