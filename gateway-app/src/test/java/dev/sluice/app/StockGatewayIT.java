package dev.sluice.app;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.autoconfigure.SluiceAutoConfiguration;
import dev.sluice.testing.Certificate;
import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.reactivestreams.Publisher;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.client.ReactorResourceFactory;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;

/** The same routes in a stock Spring Cloud Gateway and in the jar: the upstream and the client see the same from both. */
class StockGatewayIT {

    private static final String ROUTES = """
            server.http2.enabled: true
            spring.cloud.gateway.server.webflux:
              filter.json-to-grpc.enabled: false
              x-forwarded.enabled: false
              filter.remove-hop-by-hop.headers: connection, keep-alive, transfer-encoding, upgrade, x-private
              websocket.allowed-origins: https://app.example
              globalcors.cors-configurations."[/cors/**]": {allowed-origins: "https://app.example", allowed-methods: "GET, PUT"}
              httpclient:
                pool: {type: fixed, max-connections: 1}
                ssl.trusted-x509-certificates: CERTIFICATE
              routes:
                - {id: rewrite, uri: UPSTREAM, predicates: [Path=/rewrite/**], filters: ["RewritePath=/rewrite/(?<rest>.*), /new/$\\\\{rest}"]}
                - {id: paths, uri: UPSTREAM, predicates: [Path=/paths/**], filters: [StripPrefix=1, PrefixPath=/v2]}
                - {id: variable, uri: UPSTREAM, predicates: ["Path=/user/{id}", Method=GET], filters: ["SetPath=/u/{id}", "AddRequestHeader=X-Id, {id}"]}
                - {id: query, uri: UPSTREAM, predicates: [Path=/query, Query=a], filters: ["AddRequestParameter=b, 2 3", RemoveRequestParameter=c]}
                - {id: host, uri: UPSTREAM, predicates: [Path=/host], filters: [PreserveHostHeader]}
                - {id: set-host, uri: UPSTREAM, predicates: [Host=**.named.example], filters: [SetRequestHostHeader=inner.example]}
                - {id: retry, uri: UPSTREAM, predicates: [Path=/retry/**], filters: ["Retry=2, SERVICE_UNAVAILABLE, POST"]}
                - id: backoff
                  uri: UPSTREAM
                  predicates: [Path=/backoff/**]
                  metadata: {response-timeout: 500}
                  filters: [{name: Retry, args: {retries: 1, backoff.firstBackoff: 10ms}}]
                - {id: modify, uri: UPSTREAM, predicates: [Path=/modify/**], filters: [RemoveJsonAttributesResponseBody=secret]}
                - {id: cache, uri: UPSTREAM, predicates: [Path=/cache], filters: [{name: CacheRequestBody, args: {bodyClass: java.lang.String}}]}
                - id: response
                  uri: UPSTREAM
                  predicates: [Path=/response]
                  filters: [SetStatus=432, RemoveResponseHeader=X-Upstream, "AddResponseHeader=X-Twice, a", DedupeResponseHeader=X-Twice, SecureHeaders]
                - {id: location, uri: UPSTREAM, predicates: [Path=/location], filters: ["RewriteLocationResponseHeader=NEVER_STRIP, Location, other.example"]}
                - {id: redirect, uri: "no://op", predicates: [Path=/redirect], filters: ["RedirectTo=301, https://other.example/"]}
                - {id: size, uri: UPSTREAM, predicates: [Path=/size], filters: [{name: RequestSize, args: {maxSize: 2B}}]}
                - {id: forward, uri: "forward:/paths/forwarded", predicates: [Path=/forward]}
                - {id: set-uri, uri: "no://op", predicates: [Path=/set-uri], filters: ["SetRequestUri=UPSTREAM/elsewhere?a=1"]}
                - {id: heavy, uri: UPSTREAM, predicates: [Path=/weight, "Weight=group, 1"], filters: [PrefixPath=/heavy]}
                - {id: light, uri: UPSTREAM, predicates: [Path=/weight, "Weight=group, 0"], filters: [PrefixPath=/light], order: -1}
                - {id: timeout, uri: UPSTREAM, predicates: [Path=/timeout/**], metadata: {response-timeout: 200}}
                - {id: tls, uri: SECURE, predicates: [Path=/tls]}
                - {id: plain, uri: UPSTREAM, predicates: ["Path=/plain/**,/cors/**"]}
            """;

    @Configuration(proxyBeanMethods = false)
    @EnableAutoConfiguration(exclude = SluiceAutoConfiguration.class)
    static class Stock {
        @Bean
        ReactorResourceFactory ownEventLoops() {
            ReactorResourceFactory resources = new ReactorResourceFactory();
            resources.setUseGlobalResources(false);
            return resources;
        }
    }

    @TempDir
    static Path directory;

    @AutoClose
    static final Upstream upstream = new Upstream();

    @AutoClose("disposeNow")
    static DisposableServer secure;

    @AutoClose
    static ConfigurableApplicationContext stock;

    @AutoClose
    static Jar ours;

    @BeforeAll
    static void start() throws IOException {
        Certificate certificate = Certificate.in(directory);
        secure = certificate
                .server()
                .handle((request, response) -> response.sendString(Mono.just(request.protocol() + " " + request.uri())))
                .bindNow();
        Path routes = Files.writeString(
                directory.resolve("application.yml"),
                ROUTES.replace("UPSTREAM", upstream.url())
                        .replace("SECURE", "https://127.0.0.1:" + secure.port())
                        .replace("CERTIFICATE", certificate.file().toString()));
        ours = Jar.run(directory, Jar.FIND_LEAKS);
        stock = new SpringApplicationBuilder(Stock.class)
                .run(
                        "--spring.config.location=file:" + routes,
                        "--server.port=0",
                        "--server.address=" + Loopback.HOST,
                        "--spring.main.banner-mode=off",
                        "--server.shutdown=immediate",
                        "--logging.level.root=off",
                        "--management.otlp.metrics.export.enabled=false",
                        "--spring.cloud.gateway.server.webflux.observability.enabled=false");
    }

    @AfterAll
    static void nothingLeaked() throws IOException {
        ours.assertCalm();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        GET /plain/a?b=c%20d      | X-Private: 1 ~ Accept: a/b ~ X-Mine: 1 ~ X-Mine: 2 |      | 200
        HEAD /plain               |                                                    |      | 200
        POST /plain               | Content-Type: text/plain                           | body | 200
        DELETE /plain/204         |                                                    |      | 204
        GET /plain/304            | If-None-Match: "a"                                 |      | 304
        GET /rewrite/a%20b?c=d    |                                                    |      | 200
        GET /paths/a/             |                                                    |      | 200
        GET /user/7               |                                                    |      | 200
        PUT /user/7               |                                                    | body | 404
        GET /query                |                                                    |      | 404
        GET /query?a=1&c=x        |                                                    |      | 200
        GET /host                 |                                                    |      | 200
        GET /any                  | Host: a.named.example                              |      | 200
        POST /retry/fails-once    |                                                    | body | 200
        POST /retry/503           |                                                    | body | 503
        GET /backoff/fails-once   |                                                    |      | 200
        GET /backoff/hangs-once   |                                                    |      | 200
        GET /modify/json          |                                                    |      | 200
        POST /cache               |                                                    | body | 200
        GET /response             |                                                    |      | 432
        GET /location             |                                                    |      | 200
        GET /redirect             |                                                    |      | 301
        POST /size                |                                                    | body | 413
        POST /forward?a=1         |                                                    | body | 200
        GET /set-uri?b=2          |                                                    |      | 200
        GET /weight               |                                                    |      | 200
        GET /timeout/hangs-once   |                                                    |      | 504
        GET /tls?a=1              |                                                    |      | 200
        GET /cors/a               | Origin: https://app.example                        |      | 200
        GET /cors/a               | Origin: https://other.example                      |      | 403
        OPTIONS /cors/a           | Origin: https://app.example ~ Access-Control-Request-Method: PUT | | 200
        GET /plain                | Origin: https://other.example ~ Connection: Upgrade ~ Upgrade: websocket | | 403
        """)
    void bothDoTheSame(String request, String headers, String body, int status) throws IOException {
        List<String> expected = observe(
                new Client(stock.getEnvironment().getRequiredProperty("local.server.port", Integer.class)),
                request,
                headers,
                body);

        assertThat(expected.get(0)).isEqualTo("" + status);
        assertThat(observe(ours.client(), request, headers, body)).isEqualTo(expected);
    }

    @Test
    void aPoolOfFixedSizeIsOneForAllEventLoops() {
        List<Object> connections = new CopyOnWriteArrayList<>();
        String large = "x".repeat(500_000);
        upstream.answer((request, response) -> {
            connections.add(request.remoteAddress());
            return response.send(request.receive().retain());
        });
        Client client = ours.client();

        assertThat(Client.flood(
                        20,
                        8,
                        i -> client.sendAsync("POST /plain", BodyPublishers.ofString(large))
                                .whenComplete((reply, error) ->
                                        assertThat(reply.body()).isEqualTo(large))))
                .isEqualTo(Map.of(200, 20L));
        // The one connection may reach the end of its life meanwhile. Two pools would take turns.
        assertThat(IntStream.range(1, connections.size())
                        .filter(i -> !connections.get(i).equals(connections.get(i - 1)))
                        .count())
                .isLessThanOrEqualTo(1);
    }

    /** The status, what reached the upstream, and the response. The words of the gateway's own errors are its own. */
    private static List<String> observe(Client client, String request, String headers, String body) {
        upstream.reset();
        upstream.answer(StockGatewayIT::answer);
        return reactor.netty.http.client.HttpClient.newConnection()
                .baseUrl(client.url())
                .headers(out -> {
                    out.set("Host", "api.example");
                    Stream.ofNullable(headers)
                            .flatMap(all -> Stream.of(all.split(" ~ ")))
                            .map(line -> line.split(": ", 2))
                            .forEach(line -> (line[0].equals("Host") ? out.remove("Host") : out).add(line[0], line[1]));
                })
                .request(io.netty.handler.codec.http.HttpMethod.valueOf(request.split(" ", 2)[0]))
                .uri(request.split(" ", 2)[1])
                .send((head, out) -> out.sendString(Mono.justOrEmpty(body)))
                .responseSingle((response, bytes) -> bytes.asString()
                        .defaultIfEmpty("")
                        .map(text -> {
                            List<String> seen = new ArrayList<>(
                                    List.of("" + response.status().code()));
                            upstream.seen()
                                    .forEach(arrived -> seen.add(arrived.uri() + " " + sorted(arrived.headers())));
                            if (response.status().code() < 400
                                    || response.responseHeaders().contains("X-Twice")) {
                                seen.addAll(List.of(sorted(response.responseHeaders()), text));
                            }
                            return seen;
                        }))
                .block();
    }

    private static Publisher<Void> answer(HttpServerRequest request, HttpServerResponse response) {
        String last = request.uri().replaceFirst(".*/", "");
        boolean isFirst = upstream.seen().size() == 1;
        if (isFirst && last.equals("hangs-once")) {
            return Mono.never();
        }
        return response.status(
                        last.matches("\\d{3}")
                                ? Integer.parseInt(last)
                                : isFirst && last.equals("fails-once") ? 503 : 200)
                .header("Content-Type", "application/json")
                .header("X-Upstream", "attempt " + upstream.seen().size())
                .header("X-Twice", "b")
                .header("X-Private", "1")
                .header("Location", last.equals("location") ? upstream.url() + "/a" : "/a")
                .addHeader("Set-Cookie", "a=1")
                .addHeader("Set-Cookie", "b=2")
                .sendString(request.receive()
                        .aggregate()
                        .asString()
                        .defaultIfEmpty("")
                        .map(text -> "{\"secret\":1,\"body\":\"" + text + "\"}"));
    }

    /** Without the framing, which is each connection's own. */
    private static String sorted(io.netty.handler.codec.http.HttpHeaders headers) {
        return headers.names().stream()
                .filter(name -> !name.equalsIgnoreCase("Date"))
                .map(name -> name.toLowerCase(Locale.ROOT))
                .filter(name -> !name.matches("content-length|transfer-encoding|x-http2-.*|x-request-id"))
                .distinct()
                .sorted()
                .map(name -> name + "=" + headers.getAll(name))
                .collect(joining(", "));
    }
}
