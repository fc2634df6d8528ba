package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Calls a server over HTTP. Requests are written as {@code "GET /path"}, and headers as {@code "Name: value"}. */
public record Client(String url, List<String> headers) {

    public static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    /** A response. */
    public record Reply(int status, java.net.http.HttpHeaders headers, String body) {

        /** Null if absent; fails if it came twice. */
        public String header(String name) {
            assertThat(headers.allValues(name)).as(name).hasSizeLessThan(2);
            return headers.firstValue(name).orElse(null);
        }

        public long number(String header) {
            return Long.parseLong(header(header));
        }

        /** What the structured header says is left of a limit. */
        public long remaining(String limit) {
            Matcher entry = Pattern.compile('"' + limit + "\";r=(\\d+)").matcher(header("RateLimit"));
            assertThat(entry.find()).as(header("RateLimit")).isTrue();
            return Long.parseLong(entry.group(1));
        }

        public JsonNode json() {
            return JsonMapper.shared().readTree(body);
        }
    }

    public Client(int port) {
        this(Loopback.url(port), List.of());
    }

    public Client with(String... more) {
        return new Client(url, Stream.concat(headers.stream(), Stream.of(more)).toList());
    }

    /** As a trusted proxy would forward it. */
    public Client from(String address) {
        return with("X-Forwarded-For: " + address);
    }

    public Reply send(String request) {
        return sendAsync(request).join();
    }

    public Reply post(String path, String contentType, String body) {
        return with("Content-Type: " + contentType)
                .sendAsync("POST " + path, BodyPublishers.ofString(body))
                .join();
    }

    /** Sends text on a new connection, which the caller closes. */
    public Socket open(String text) throws IOException {
        Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), URI.create(url).getPort());
        socket.setSoTimeout(30_000);
        socket.getOutputStream().write(text.replace("\n", "\r\n").getBytes(UTF_8));
        return socket;
    }

    /** A new connection, which the caller closes. */
    public Wire connect() throws IOException {
        return new Wire(open(""));
    }

    public static String statusLine(Socket socket) throws IOException {
        return new String(socket.getInputStream().readNBytes("HTTP/1.1 200".length()), UTF_8);
    }

    public int status(String request) {
        return send(request).status();
    }

    public CompletableFuture<Reply> sendAsync(String request) {
        return sendAsync(request, BodyPublishers.noBody());
    }

    public CompletableFuture<Reply> sendAsync(String request, BodyPublisher body) {
        return HTTP.sendAsync(build(request, body), BodyHandlers.ofString()).thenApply(Client::reply);
    }

    public HttpRequest build(String request, BodyPublisher body) {
        String[] line = request.split(" ", 2);
        HttpRequest.Builder builder = HttpRequest.newBuilder(URI.create(url + line[1]))
                .method(line[0], body)
                .timeout(Duration.ofSeconds(90));
        for (String header : headers) {
            String[] parts = header.split(":", 2);
            builder.header(parts[0], parts[1].strip());
        }
        return builder.build();
    }

    /** The statuses of the same request, sent so many times one after another. */
    public List<Integer> statuses(int times, String request) {
        return Stream.generate(() -> status(request)).limit(times).toList();
    }

    /** How often each status came, with so many requests under way at a time. */
    public static Map<Integer, Long> flood(int requests, int atOnce, IntFunction<CompletableFuture<Reply>> send) {
        return Flux.range(0, requests)
                .flatMap(i -> Mono.fromFuture(() -> send.apply(i)), atOnce)
                .collect(Collectors.groupingBy(Reply::status, Collectors.counting()))
                .block();
    }

    private static Reply reply(HttpResponse<String> response) {
        return new Reply(response.statusCode(), response.headers(), response.body());
    }
}
