package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Upstream;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.reactivestreams.Publisher;
import org.springframework.util.StringUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;

/**
 * Seeded traffic through each filter that keeps or changes a body. Every body is made of its request's own tag, so both
 * ends can tell a byte that belongs to another request.
 */
final class TaggedTraffic implements AutoCloseable {

    private static final String ROUTES = """
            spring.cloud.gateway.server.webflux:
              default-filters: [IpRateLimit]
              routes:
                - {id: plain, uri: "%s", predicates: [Path=/plain/**]}
                - {id: put, uri: "%1$s", predicates: [Path=/put/**]}
                - {id: retry, uri: "%1$s", predicates: [Path=/retry/**], filters: [{name: Retry, args: {retries: 1, methods: POST}}]}
                - id: cached
                  uri: "%1$s"
                  predicates: [Path=/cached/**]
                  filters: [{name: CacheRequestBody, args: {bodyClass: java.lang.String}}]
                - id: breaker
                  uri: "%1$s"
                  predicates: [Path=/breaker/**]
                  filters: [{name: CircuitBreaker, args: {name: api, fallbackUri: "forward:/nowhere"}}]
                - {id: rewritten, uri: "%1$s", predicates: [Path=/rewritten/**], filters: [RemoveJsonAttributesResponseBody=absent]}
                - {id: get, uri: "%1$s", predicates: [Path=/get/**]}
                - {id: keyed, uri: "%1$s", predicates: [Path=/keyed/**], filters: [Idempotency]}
                - {id: read, uri: "%1$s", predicates: [Path=/read/**], filters: [EndpointRateLimit]}
                - {id: metered, uri: "%1$s", predicates: [Path=/metered/**], filters: [EndpointRateLimit]}
            """;
    private static final String POLICY = """
            ip:
              slots: {in-flight: 1000}
            endpoints:
              read: {match: /read/**, by: "body:model", limit: 10_000_000/d}
              metered: {match: /metered/**, by: ip, limit: 100_000_000_000/d, cost: tokens}
            """;

    /** The largest body that each route is sent. Gateway's codecs stop at 256 KB, and a limit reads 64 KB. */
    private static final Map<String, Integer> MAX_SIZES = new TreeMap<>(Map.of(
            "plain",
            3_000_000,
            "put",
            1_500_000,
            "retry",
            1_000_000,
            "cached",
            200_000,
            "breaker",
            1_000_000,
            "rewritten",
            200_000,
            "get",
            200_000,
            "keyed",
            200_000,
            "read",
            60_000,
            "metered",
            300_000));

    private static final List<String> ROUTE_NAMES = List.copyOf(MAX_SIZES.keySet());
    private static final int CLIENTS = 12;
    private static final int MAX_BATCH = 8;

    /** What the upstream does with a request. */
    private enum Answer {
        AT_ONCE,
        AFTER_A_PAUSE,
        CHUNKED,
        BEFORE_THE_BODY,
        AT_THE_SECOND_ATTEMPT
    }

    private record Request(String route, String tag, int size, int responseSize, Answer answer) {
        static Request random(Random random) {
            String route = ROUTE_NAMES.get(random.nextInt(ROUTE_NAMES.size()));
            Answer answer = random.nextInt(4) > 0
                    ? Answer.AT_ONCE
                    : List.of(Answer.values()).get(random.nextInt(Answer.values().length));
            return new Request(
                    route,
                    Long.toHexString(random.nextLong() | Long.MIN_VALUE),
                    sizeFor(route, random),
                    sizeFor(route, random),
                    answer);
        }

        private static int sizeFor(String route, Random random) {
            int draw = random.nextInt(100);
            return random.nextInt(draw == 0 ? MAX_SIZES.get(route) : draw < 15 ? 40_000 : 600);
        }

        static Request parse(String path) {
            String[] parts = path.split("/", -1);
            return new Request(
                    parts[1],
                    parts[2],
                    Integer.parseInt(parts[3]),
                    Integer.parseInt(parts[4]),
                    Answer.valueOf(parts[5]));
        }

        String line() {
            return (route.equals("put") ? "PUT" : route.equals("get") ? "GET" : "POST") + " /"
                    + String.join("/", route, tag, "" + size, "" + responseSize, answer.name(), "v1/chat/completions");
        }

        String body() {
            return route.equals("get") ? "" : json(tag, size);
        }

        String response() {
            return json(tag.toUpperCase(Locale.ROOT), responseSize);
        }

        List<String> headers() {
            return route.equals("keyed")
                    ? List.of("content-type: application/json", "idempotency-key: " + tag)
                    : List.of("content-type: application/json");
        }

        private static String json(String tag, int size) {
            return "{\"model\":\"m\",\"user\":\"" + tag.repeat(1 + size / tag.length()) + "\"}";
        }
    }

    private final Upstream upstream = new Upstream();
    private final Jar gateway;
    private final Client client;
    private final Queue<String> faults = new ConcurrentLinkedQueue<>();
    private final Map<String, Long> outcomes = new ConcurrentSkipListMap<>();
    private final Set<String> attempted = ConcurrentHashMap.newKeySet();

    TaggedTraffic(Path directory, String... arguments) throws IOException {
        Files.writeString(directory.resolve("application.yml"), ROUTES.formatted(upstream.url()));
        Files.writeString(Files.createDirectory(directory.resolve("policies")).resolve("platform.yaml"), POLICY);
        upstream.answer(this::answer);
        gateway = Jar.run(
                directory,
                Stream.concat(Stream.of("--policies=policies"), Stream.of(arguments))
                        .toArray(String[]::new));
        client = gateway.client();
    }

    /** Sends at least so many requests, and checks both ends and the gateway. It gives the number of each outcome. */
    Map<String, Long> run(long seed, int requests) throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            List<Callable<Void>> clients = IntStream.range(0, CLIENTS)
                    .<Callable<Void>>mapToObj(i -> () -> {
                        Random random = new Random(seed * CLIENTS + i);
                        for (int sent = 0; sent < requests / CLIENTS + 1 && faults.isEmpty(); ) {
                            sent += i % 2 == 0 ? overHttp1(random, threads) : overHttp2(random);
                        }
                        return null;
                    })
                    .toList();
            for (Future<Void> done : threads.invokeAll(clients)) {
                done.get();
            }
        } finally {
            threads.shutdownNow();
        }
        assertThat(faults).as(() -> "seed " + seed + "\n" + gateway.output()).isEmpty();
        await().untilAsserted(() -> {
            assertThat(gateway.metric("sluice.edge.requests")).isZero();
            assertThat(client.send("GET /get/a/0/0/AT_ONCE").remaining("slots")).isEqualTo(999);
        });
        gateway.assertCalm();
        return outcomes;
    }

    /** Sends a few pipelined requests on a new connection, which it may reset before it has read every response. */
    private int overHttp1(Random random, ExecutorService threads) throws Exception {
        List<Request> batch = batch(random);
        int read = random.nextInt(20) == 0 ? random.nextInt(batch.size()) : batch.size();
        String text = batch.stream()
                .map(request -> asHttp1(request, random.nextInt(4) == 0))
                .collect(Collectors.joining());
        try (Wire wire = client.connect()) {
            Future<?> sending = threads.submit(() -> wire.sendBytes(text.getBytes(ISO_8859_1)));
            Thread.sleep(random.nextInt(10) == 0 ? 20 : 0);
            for (Request request : batch.subList(0, read)) {
                String[] response = wire.message().split("\n\n", 2);
                check(request, response[0].split(" ", -1)[1], response[1]);
            }
            outcomes.merge("cancelled", (long) batch.size() - read, Long::sum);
            wire.reset();
            sending.cancel(false);
        } catch (IOException e) {
            faults.add(batch + ": " + e);
        }
        return batch.size();
    }

    private static String asHttp1(Request request, boolean chunked) {
        String body = request.body();
        return request.line() + " HTTP/1.1\r\nHost: x\r\n" + String.join("\r\n", request.headers()) + "\r\n"
                + (chunked && !body.isEmpty()
                        ? "Transfer-Encoding: chunked\r\n\r\n" + Integer.toHexString(body.length()) + "\r\n" + body
                                + "\r\n0\r\n\r\n"
                        : "Content-Length: " + body.length() + "\r\n\r\n" + body);
    }

    /** Sends some batches on a new connection. The start of every body of a batch leaves in one write, and the rest later. */
    private int overHttp2(Random random) throws InterruptedException {
        int sent = 0;
        try (Http2Client connection =
                new Http2Client(client, List.of(1000, 16_384, 65_535, 1 << 20).get(random.nextInt(4)))) {
            for (int round = 0; round < 4; round++) {
                Map<Request, Http2Client.Call> calls = new LinkedHashMap<>();
                List<Runnable> later = new ArrayList<>();
                for (Request request : batch(random)) {
                    byte[] body = request.body().getBytes(ISO_8859_1);
                    Http2Client.Call call = connection.open(
                            request.line(), body.length > 0, request.headers().toArray(String[]::new));
                    int first = random.nextBoolean() ? body.length : body.length / 2;
                    if (first > 0) {
                        call.write(Arrays.copyOf(body, first), first == body.length);
                    }
                    if (random.nextInt(20) == 0) {
                        later.add(call::cancel);
                        outcomes.merge("cancelled", 1L, Long::sum);
                    } else {
                        calls.put(request, call);
                        if (first < body.length) {
                            later.add(() -> call.write(Arrays.copyOfRange(body, first, body.length), true));
                        }
                    }
                    if (random.nextInt(20) == 0) {
                        call.stopReadingFor(Duration.ofMillis(30));
                    }
                    sent++;
                }
                connection.flush();
                Thread.sleep(random.nextInt(5));
                later.forEach(Runnable::run);
                connection.flush();
                calls.forEach(this::check);
            }
        }
        return sent;
    }

    private static List<Request> batch(Random random) {
        return Stream.generate(() -> Request.random(random))
                .limit(1 + random.nextInt(MAX_BATCH))
                .toList();
    }

    private void check(Request request, Http2Client.Call call) {
        try {
            check(request, call.awaitEnd() ? call.header(":status") : "reset", call.body());
        } catch (CompletionException timedOut) {
            faults.add(request + " hangs");
        }
    }

    private void check(Request request, String status, String body) {
        outcomes.merge(status, 1L, Long::sum);
        if (!status.equals("200") || !body.equals(request.response())) {
            faults.add(request + " was answered " + status + ": " + StringUtils.truncate(body, 200));
        }
    }

    private Publisher<Void> answer(HttpServerRequest in, HttpServerResponse out) {
        Request request = Request.parse(in.uri());
        String response = request.response();
        out.header("Content-Type", "application/json");
        if (request.answer() == Answer.BEFORE_THE_BODY) {
            return out.sendString(Mono.just(response));
        }
        String expected = request.body();
        AtomicInteger seen = new AtomicInteger();
        Mono<Void> read = in.receive()
                .asString(ISO_8859_1)
                .doOnNext(part -> {
                    if (!expected.startsWith(part, seen.getAndAdd(part.length()))) {
                        faults.add(request + " reached the upstream with " + StringUtils.truncate(part, 200));
                    }
                })
                .doOnComplete(() -> {
                    if (seen.get() != expected.length()) {
                        faults.add(request + " reached the upstream as whole with " + seen + " bytes");
                    }
                })
                .then();
        return (request.answer() == Answer.AFTER_A_PAUSE ? read.delaySubscription(Duration.ofMillis(30)) : read)
                .then(Mono.defer(() -> {
                    if (request.answer() == Answer.AT_THE_SECOND_ATTEMPT
                            && request.route().equals("retry")
                            && attempted.add(request.tag())) {
                        return out.status(503).send();
                    }
                    return out.sendString(
                                    request.answer() == Answer.CHUNKED
                                            ? Flux.just(response.substring(0, 9), response.substring(9))
                                            : Mono.just(response))
                            .then();
                }))
                .onErrorResume(cancelled -> Mono.fromRunnable(() -> in.withConnection(Connection::dispose)));
    }

    @Override
    public void close() {
        gateway.close();
        upstream.close();
    }
}
