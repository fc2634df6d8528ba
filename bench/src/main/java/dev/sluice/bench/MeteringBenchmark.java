package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.bench.Servers.Server;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.ByteBufFlux;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/**
 * What it costs {@code sluice.jar} to count tokens. One gateway limits two paths to a mock of a chat API, one by requests
 * and one by tokens and money, and calls to them take turns.
 */
public final class MeteringBenchmark {

    private static final String POLICY = """
            prices: {currency: USD, models: {"*": {input: 0.15, output: 0.60}}}
            endpoints:
              minute: {match: /requests/**, limit: 1_000_000_000/m}
              month: {match: /requests/**, limit: 1_000_000_000/month}
              tpm: {match: /tokens/**, by: [ip, model], limit: 1_000_000_000/m, cost: tokens}
              budget: {match: /tokens/**, limit: 1_000_000 USD/month}
            """;
    private static final List<String> PATHS = List.of("requests", "tokens");
    private static final String PROMPT =
            "{\"model\":\"small\",\"stream\":true,\"messages\":[{\"role\":\"user\",\"content\":\""
                    + "Say more. ".repeat(400) + "\"}]}";
    private static final String WORD =
            "data: {\"id\":\"chatcmpl-1\",\"object\":\"chat.completion.chunk\",\"created\":1800000000,\"model\":\"small\",\"choices\":[{\"index\":0,\"delta\":{\"content\":\" tok\"},\"finish_reason\":null}],\"usage\":null}\n\n";
    private static final String END =
            "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":1000,\"completion_tokens\":%d}}\n\ndata: [DONE]\n\n";
    private static final int WARM_UP_CALLS = 6000;
    private static final int CALLS = 2000;
    private static final int STREAMS = 2000;
    private static final int WORDS_OF_A_STREAM = 50;
    private static final Duration WORD_INTERVAL = Duration.ofMillis(500);

    private MeteringBenchmark() {}

    public static void main(String[] none) throws Exception {
        Servers servers = new Servers();
        DisposableServer upstream = HttpServer.create()
                .host("127.0.0.1")
                .handle((request, response) -> request.receive()
                        .then(response.sse()
                                .sendString(
                                        request.uri().contains("/long/")
                                                ? Flux.interval(WORD_INTERVAL)
                                                        .onBackpressureBuffer()
                                                        .take(WORDS_OF_A_STREAM)
                                                        .map(tick -> WORD)
                                                        .concatWithValues(END.formatted(WORDS_OF_A_STREAM))
                                                : Flux.just(WORD)
                                                        .concatWith(Mono.just(END.formatted(1))
                                                                .delayElement(Duration.ofMillis(1))))
                                .then()))
                .bindNow();
        Server gateway = servers.startJar(
                "256m", Map.of("platform.yaml", POLICY), List.of("--upstream=http://127.0.0.1:" + upstream.port()));

        microsToFirstToken(gateway, WARM_UP_CALLS);
        long[][] micros = microsToFirstToken(gateway, CALLS);
        streams(gateway, "tokens");
        System.out.println(
                "| Limits | First token, p50 ms | p99 ms | Live heap with 2,000 streams, MB | Gateway CPU for a token, us |");
        System.out.println("|---|---:|---:|---:|---:|");
        for (int path = 0; path < PATHS.size(); path++) {
            Duration before = gateway.cpu();
            long heap = streams(gateway, PATHS.get(path));
            System.out.printf(
                    Locale.ROOT,
                    "| %s | %.2f | %.2f | %d | %.0f |%n",
                    PATHS.get(path),
                    micros[path][CALLS / 2] / 1e3,
                    micros[path][CALLS * 99 / 100] / 1e3,
                    heap,
                    gateway.cpu().minus(before).toNanos() / 1e3 / STREAMS / WORDS_OF_A_STREAM);
        }
        servers.requireNoFallback(Contender.SHIPPED, gateway);
        upstream.disposeNow();
    }

    /** The sorted times of each path, for one call after another on one connection. */
    private static long[][] microsToFirstToken(Server gateway, int calls) throws IOException {
        long[][] micros = new long[PATHS.size()][calls];
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), gateway.port())) {
            socket.setSoTimeout(10_000);
            BufferedReader lines = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
            for (int call = 0; call < calls; call++) {
                for (int path = 0; path < PATHS.size(); path++) {
                    byte[] request = "POST /%s/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s"
                            .formatted(PATHS.get(path), PROMPT.length(), PROMPT)
                            .getBytes(UTF_8);
                    long start = System.nanoTime();
                    socket.getOutputStream().write(request);
                    boolean isChunked = readUpTo(WORD.strip(), lines);
                    micros[path][call] = (System.nanoTime() - start) / 1000;
                    readUpTo(isChunked ? "0" : "data: [DONE]", lines);
                }
            }
        }
        Stream.of(micros).forEach(Arrays::sort);
        return micros;
    }

    /** True if it passed the head of a chunked response. One that arrives all at once may get a length instead. */
    private static boolean readUpTo(String wanted, BufferedReader lines) throws IOException {
        boolean isChunked = false;
        for (String line = lines.readLine(); !wanted.equals(line); line = lines.readLine()) {
            if (line == null || line.matches("HTTP/1.1 [^2].*")) {
                throw new IllegalStateException("A call failed: " + line);
            }
            isChunked |= line.equalsIgnoreCase("transfer-encoding: chunked");
        }
        return isChunked;
    }

    /** Runs the streams to their end, and gives the live heap in megabytes while all were open. */
    private static long streams(Server gateway, String path) throws IOException, InterruptedException {
        HttpClient client = HttpClient.newConnection();
        CountDownLatch opening = new CountDownLatch(STREAMS);
        CompletableFuture<Long> whole = Flux.range(0, STREAMS)
                .flatMap(
                        i -> client.post()
                                .uri("http://127.0.0.1:" + gateway.port() + "/" + path + "/long/chat/completions")
                                .send(ByteBufFlux.fromString(Mono.just(PROMPT)))
                                .response((response, body) -> {
                                    opening.countDown();
                                    return body.asString()
                                            .scan((before, next) ->
                                                    before.substring(Math.max(0, before.length() - 20)) + next)
                                            .last();
                                })
                                .delaySubscription(Duration.ofMillis(3L * i)),
                        STREAMS)
                .filter(end -> end.endsWith("[DONE]\n\n"))
                .count()
                .toFuture();
        if (!opening.await(WORDS_OF_A_STREAM * WORD_INTERVAL.toMillis() / 2, TimeUnit.MILLISECONDS)) {
            throw new IllegalStateException(opening.getCount() + " streams did not open in time");
        }
        long heap = gateway.liveHeapMegabytes();
        if (whole.join() != STREAMS) {
            throw new IllegalStateException("Only " + whole.join() + " streams came to their end");
        }
        return heap;
    }
}
