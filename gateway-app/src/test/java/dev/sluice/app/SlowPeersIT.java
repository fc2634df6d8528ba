package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RawUpstream;
import dev.sluice.testing.WebSocketCases;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Sinks;

/** Clients and upstreams that stall, with short timeouts and small caps. {@code FloodDrill} has them in thousands, at the defaults. */
class SlowPeersIT {

    private static final String GET = "GET /slot HTTP/1.1\nHost: x\n\n";
    private static final String ENDLESS = "HTTP/1.1 200 OK\nContent-Length: 9999999999\n\n";
    private static final String SWITCHING = "HTTP/1.1 101 OK\nConnection: Upgrade\nUpgrade: websocket\n\n";

    @TempDir
    static Path directory;

    @AutoClose
    static final RawUpstream upstream = new RawUpstream();

    @AutoClose
    static Jar gateway;

    @AutoClose
    static ServerSocket neverAccepts;

    private final Client client = gateway.client();
    private final List<Wire> wires = new ArrayList<>();

    @BeforeAll
    static void start() throws IOException {
        neverAccepts = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Files.writeString(directory.resolve("application.yml"), """
                sluice:
                  trusted-proxies: 127.0.0.1
                  buffer-budget: 4MB
                  edge: {header-timeout: 1s, client-timeout: 1s, upstream-timeout: 1500ms, max-connections: 40, max-requests: 20}
                resilience4j.circuitbreaker.instances.a: {base-config: default, minimum-number-of-calls: 1}
                spring.cloud.gateway.server.webflux.routes:
                  - {id: slot, uri: "%s", predicates: [Path=/slot], filters: [{name: IpRateLimit, args: {in-flight: 1}}]}
                  - {id: patient, uri: "%1$s", predicates: [Path=/patient], metadata: {response-timeout: -1}}
                  - {id: retry, uri: "%1$s", predicates: [Path=/retry], filters: [Retry=1]}
                  - {id: breaker, uri: "%1$s", predicates: [Path=/breaker], filters: [{name: CircuitBreaker, args: {name: a, statusCodes: 500}}]}
                  - {id: full, uri: "%2$s", predicates: [Path=/full]}
                """.formatted(
                        upstream.url(), Loopback.url(neverAccepts.getLocalPort())));
        gateway = Jar.run(directory, Jar.FIND_LEAKS);
    }

    @AfterEach
    void everythingIsLetGo() throws IOException {
        for (Wire wire : wires) {
            wire.close();
        }
        upstream.answer(request -> RawUpstream.ok("ok"));
        await().until(() -> gateway.metric("sluice.edge.requests") == 0);
        assertThat(send(GET).message()).endsWith("ok");
        wires.get(wires.size() - 1).close();
    }

    @AfterAll
    static void nothingLeaked() throws IOException {
        gateway.assertCalm();
    }

    @Test
    void aHeaderHasItsTimeHoweverItDribbles() throws Exception {
        upstream.answer(request -> RawUpstream.ok(""));
        Wire silent = send("");
        Wire second = send(GET);
        second.message();
        Wire dribbling = send("GET /slot HTTP/1.1\n");
        second.send("GET /sl");

        assertThatThrownBy(() -> {
                    for (int i = 0; i < 100; i++) {
                        dribbling.send("a: b\n");
                        Thread.sleep(100);
                    }
                })
                .isInstanceOf(IOException.class);
        assertThat(silent.rest()).isEmpty();
        assertThat(second.rest()).startsWith("HTTP/1.1 408").contains("header did not arrive in time");
    }

    @Test
    void halfABodyIsRefusedAndFreesItsSlotAndItsUpstream() throws IOException {
        upstream.run(Wire::rest);

        assertThat(send("POST /slot HTTP/1.1\nHost: x\nContent-Length: 9\n\nhalf")
                        .rest())
                .startsWith("HTTP/1.1 408");
        await().until(() -> upstream.openConnections() == 0);
    }

    @Test
    void onlyTheUpstreamsOwnFailuresOpenItsCircuitBreaker() throws IOException {
        upstream.answer(request -> "HTTP/1.1 500 No\nContent-Length: 0\n\n");

        assertThat(send("POST /breaker HTTP/1.1\nHost: x\nContent-Length: 9\n\nhalf")
                        .message())
                .startsWith("HTTP/1.1 408");
        Wire leaving = send("POST /breaker HTTP/1.1\nHost: x\nContent-Length: 9\n\nhalf");
        await().until(() -> upstream.openConnections() == 1 && gateway.metric("sluice.edge.requests") == 1);
        leaving.close();
        await().until(() -> gateway.metric("sluice.edge.requests") == 0);

        assertThat(client.statuses(2, "GET /breaker")).containsExactly(500, 503);
    }

    @Test
    void theRestOfABodyIsNotWaitedForEitherOnceItIsAnswered() throws IOException {
        assertThat(send("POST /nowhere HTTP/1.1\nHost: x\nContent-Length: 9\n\nhalf")
                        .rest())
                .startsWith("HTTP/1.1 404");
    }

    @Test
    void aDownloadThatIsNotReadStopsItsUpstreamAndIsClosed() throws IOException {
        AtomicLong sent = new AtomicLong();
        upstream.run(wire -> {
            wire.head();
            wire.send(ENDLESS);
            while (true) {
                wire.sendBytes(new byte[10_000]);
                sent.addAndGet(10_000);
            }
        });

        send(GET);

        await().until(() -> sent.get() > 0 && upstream.openConnections() == 0);
        assertThat(sent).as("no more than the kernel holds").hasValueLessThan(16_000_000);
        assertThat(gateway.output()).contains("read nothing of its response").doesNotContain("its share");
    }

    @Test
    void anUpstreamThatIsSilentOrDoesNotReadIsAGatewayTimeout() throws IOException {
        upstream.run(wire -> Thread.sleep(10_000));

        assertThat(send(GET).message()).startsWith("HTTP/1.1 504").contains("did not answer in time");
        assertThat(send("POST /slot HTTP/1.1\nHost: x\nContent-Length: 30000000\n\n" + "x".repeat(30_000_000))
                        .message())
                .startsWith("HTTP/1.1 504");
        await().until(() -> gateway.metric("sluice.buffered") == 0);
    }

    @Test
    void soIsOneThatTakesNoConnection() throws IOException {
        // Linux queues one connection more than the backlog, and ignores the next.
        for (int i = 0; i < 2; i++) {
            wires.add(new Client(neverAccepts.getLocalPort()).connect());
        }

        assertThat(client.status("GET /full")).isEqualTo(504);
        assertThat(gateway.output()).contains("ConnectTimeoutException");
    }

    @Test
    void aResponseThatFallsSilentIsCutOff() throws IOException {
        upstream.run(wire -> {
            wire.head();
            wire.send("HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n4\nhalf\n")
                    .rest();
        });

        assertThat(send(GET).rest()).startsWith("HTTP/1.1 200").endsWith("half\r\n");
    }

    @Test
    void whatIsSlowOrQuietButHonestOutlastsEveryTimeout() throws Exception {
        upstream.run(wire -> {
            String request = wire.message();
            if (request.contains("websocket")) {
                wire.send(SWITCHING).sendBytes(wire.bytes(4));
            } else if (request.contains("X-Stream")) {
                wire.send("HTTP/1.1 200 OK\nContent-Length: 8\n\n");
                for (int i = 0; i < 8; i++) {
                    Thread.sleep(300);
                    wire.send("x");
                }
            } else {
                Thread.sleep(request.contains("X-Late") ? 2400 : 0);
                wire.send(RawUpstream.ok("ok").replace("OK\n", "OK\nConnection: close\n"));
            }
        });
        String from = " /slot HTTP/1.1\nHost: x\nX-Forwarded-For: 203.0.113.";
        Wire idle = send("GET" + from + "1\n\n");
        idle.message();
        Wire socket = send(WebSocketCases.HANDSHAKE.replace("/socket/ws", "/slot"));
        socket.head();
        Wire stream = send("GET" + from + "2\nX-Stream: 1\n\n");
        Wire late = send("GET /patient HTTP/1.1\nHost: x\nX-Late: 1\n\n");
        Wire upload = send("POST" + from + "3\nContent-Length: 8\n\n");

        for (int i = 0; i < 8; i++) {
            Thread.sleep(300);
            upload.send("x");
        }

        assertThat(upload.message()).endsWith("ok");
        assertThat(stream.message()).endsWith("xxxxxxxx");
        assertThat(late.message()).endsWith("ok");
        assertThat(socket.send("ping").until("ping")).isEqualTo("ping");
        assertThat(idle.send("GET" + from + "1\n\n").message()).endsWith("ok");
    }

    @Test
    void atTheCapOnRequestsOnlyTheBusiestCallersNewcomerIsRefused() throws IOException {
        Sinks.Empty<Void> release = Sinks.empty();
        upstream.run(wire -> {
            wire.head();
            release.asMono().block();
            wire.send(RawUpstream.ok("ok"));
        });
        String from = "GET /patient HTTP/1.1\nHost: x\nX-Forwarded-For: 203.0.113.";
        List<Wire> running = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            running.add(send(from + "2\n\n"));
        }
        await().until(() -> upstream.openConnections() == 20);

        assertThat(send(from + "2\n\n").message()).startsWith("HTTP/1.1 503").contains("too many requests");
        running.add(send(from + "1\n\n"));
        await().until(() -> upstream.openConnections() == 21);

        release.tryEmitEmpty();
        for (Wire wire : running) {
            assertThat(wire.message()).endsWith("ok");
        }
    }

    @Test
    void tooManyConnectionsPushOutThoseThatHaveWaitedLongest() throws IOException {
        upstream.run(wire -> {
            while (!wire.head().contains("websocket")) {
                wire.send(RawUpstream.ok("ok"));
            }
            wire.send(SWITCHING).sendBytes(wire.bytes(4));
        });
        Wire socket = send(WebSocketCases.HANDSHAKE.replace("/socket/ws", "/patient"));
        socket.head();

        for (int i = 0; i < 60; i++) {
            assertThat(send(GET).message()).endsWith("ok");
        }

        assertThat(wires.get(1).rest()).isEmpty();
        await().until(() -> gateway.metric("sluice.edge.connections") <= 40);
        assertThat(socket.send("ping").until("ping")).isEqualTo("ping");
    }

    @Test
    void aBodyThatGatewaysRetryWouldKeepHasToFitTheBudget() throws IOException {
        upstream.answer(request -> RawUpstream.ok("ok"));
        String post = "POST /retry HTTP/1.1\nHost: x\nContent-Length: ";

        assertThat(send(post + "1000000\n\n" + "x".repeat(1_000_000)).message()).endsWith("ok");
        assertThat(send(post + "3000000\n\n" + "x".repeat(3_000_000)).message()).startsWith("HTTP/1.1 413");
    }

    @Test
    void brokenRequestsAndResponsesAreCountedRatherThanLoggedEach() throws IOException {
        upstream.run(wire -> {
            if (wire.head().startsWith("GET")) {
                wire.reset();
            }
            wire.rest();
        });

        for (int i = 0; i < 10; i++) {
            assertThat(send("GET /patient HTTP/1.1\nHost: x\n\n").message()).startsWith("HTTP/1.1 502");
            send("POST /patient HTTP/1.1\nHost: x\nContent-Length: 9\n\nhalf").reset();
        }

        assertThat(gateway.output().lines().filter(line -> line.contains("Route patient")))
                .hasSizeBetween(1, 4);
        assertThat(gateway.output().lines().filter(line -> line.contains(" WARN ")))
                .allMatch(line -> line.contains("CountedLog"));
    }

    private Wire send(String text) throws IOException {
        Wire wire = client.connect();
        wires.add(wire);
        return wire.send(text);
    }
}
