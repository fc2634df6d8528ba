package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Certificate;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RawUpstream;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCredentials;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.netty.http.HttpProtocol;

/** grpc-java on both sides of the gateway, and other HTTP/2. */
class GrpcIT {

    private static final Metadata.Key<String> SUM = Metadata.Key.of("sum", Metadata.ASCII_STRING_MARSHALLER);
    private static final Metadata.Key<String> PUSHBACK =
            Metadata.Key.of("grpc-retry-pushback-ms", Metadata.ASCII_STRING_MARSHALLER);

    @TempDir
    static Path directory;

    @AutoClose
    static final RawUpstream raw = new RawUpstream();

    @AutoClose("shutdownNow")
    static Server plain;

    @AutoClose("shutdownNow")
    static Server secure;

    @AutoClose("shutdownNow")
    static Server dying;

    @AutoClose
    static Jar gateway;

    @AutoClose("shutdownNow")
    final ManagedChannel channel = Grpc.newChannelBuilder(
                    gateway.client().url().substring("http://".length()), InsecureChannelCredentials.create())
            .build();

    @BeforeAll
    static void start() throws IOException {
        Certificate certificate = Certificate.in(directory);
        plain = serve(InsecureServerCredentials.create());
        dying = serve(InsecureServerCredentials.create());
        secure = serve(TlsServerCredentials.create(
                certificate.file().toFile(), certificate.key().toFile()));
        Files.writeString(directory.resolve("application.yml"), """
                sluice.edge.client-timeout: 1s
                spring.cloud.gateway.server.webflux:
                  httpclient.ssl.trusted-x509-certificates: %s
                  routes:
                    - {id: raw, uri: "%s", predicates: [Path=/raw/**]}
                    - {id: down, uri: "%s", predicates: [Path=/down/*]}
                    - {id: secure, uri: "https://127.0.0.1:%d", predicates: [Path=/secure/*]}
                    - {id: scarce, uri: "%5$s", predicates: [Path=/scarce/*], filters: [IpRateLimit=1/h]}
                    - id: narrow
                      uri: "%5$s"
                      predicates: [Path=/narrow/*]
                      filters: [{name: LoadShedding, args: {max: 1, longest-wait: 10ms}}, SetPath=/plain/Late]
                    - {id: slot, uri: "%2$s", predicates: [Path=/slot], filters: [{name: IpRateLimit, args: {in-flight: 1}}]}
                    - {id: comma, uri: "%5$s", predicates: [Path=/comma/*], filters: [{name: IpRateLimit, args: {limit: 1/h, cost: request-bytes}}]}
                    - {id: dying, uri: "%6$s", predicates: [Path=/dying/*], filters: [SetPath=/plain/Echo]}
                    - {id: plain, uri: "%5$s", predicates: [Path=/plain/*], filters: [IpRateLimit=10000/h]}
                """.formatted(
                        certificate.file(),
                        raw.url(),
                        Loopback.url(Loopback.freePort()),
                        secure.getPort(),
                        Loopback.url(plain.getPort()),
                        Loopback.url(dying.getPort())));
        gateway = Jar.run(directory, Jar.FIND_LEAKS);
    }

    @AfterAll
    static void nothingLeaked() throws IOException {
        gateway.assertCalm();
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "secure"})
    void aStreamFlowsBothWaysAndEndsWithItsTrailers(String service) throws Exception {
        Call call = new Call(service + "/Echo");
        String large = "x".repeat(2_000_000);

        assertThat(call.send("a").next()).isEqualTo("a");
        Thread.sleep(service.equals("plain") ? 1500 : 0);
        assertThat(call.send(large).next()).isEqualTo(large);

        assertThat(call.finish().getCode()).isEqualTo(Status.Code.OK);
        assertThat(call.trailers.get(SUM)).isEqualTo("2");
    }

    @Test
    void anUpstreamsStatusArrivesWithOrWithoutMessagesBeforeIt() {
        assertThat(new Call("plain/Echo").send("a").finish().getCode()).isEqualTo(Status.Code.OK);
        assertThat(new Call("plain/Missing").finish())
                .matches(status -> status.getCode() == Status.Code.UNIMPLEMENTED
                        && status.getDescription().contains("plain/Missing"));
    }

    @Test
    void aRefusalIsResourceExhaustedWithAPushback() {
        assertThat(new Call("scarce/Echo").finish().getCode()).isEqualTo(Status.Code.OK);

        Call refused = new Call("scarce/Echo");
        Status status = refused.send("a").finish();

        assertThat(status.getCode()).isEqualTo(Status.Code.RESOURCE_EXHAUSTED);
        assertThat(status.getDescription()).contains("allows 1 request per hour");
        assertThat(Long.parseLong(refused.trailers.get(PUSHBACK))).isBetween(3_500_000L, 3_600_000L);
        assertThat(new Call("down/Echo").finish().getCode()).isEqualTo(Status.Code.UNAVAILABLE);
    }

    @Test
    void aServerMaySpeakFirst() throws Exception {
        Call call = new Call("plain/Flood");

        assertThat(call.next()).hasSize(10_000);
        call.call.cancel("enough", null);
    }

    @Test
    void anUpstreamThatDiesInMidStreamIsUnavailable() throws Exception {
        Call call = new Call("dying/Echo");
        assertThat(call.send("a").next()).isEqualTo("a");

        dying.shutdownNow();

        assertThat(call.status.join().getCode()).isEqualTo(Status.Code.UNAVAILABLE);
    }

    @Test
    void theGatewaysOwnAnswersHaveTheirCodesAndPlainCommas() {
        try (Http2Client connection = new Http2Client(gateway.client())) {
            List<Http2Client.Call> calls = Stream.of("/none/Echo", "/comma/Echo")
                    .map(path -> connection
                            .open("POST " + path, true, "content-type: application/grpc", "content-length: 5")
                            .write(new byte[5], true))
                    .toList();
            connection.flush();

            assertThat(calls.get(0).header("grpc-status")).isEqualTo("12");
            assertThat(calls.get(1).header("grpc-message")).contains(", which can never fit");
        }
    }

    @Test
    void callsThatMissTheirDeadlinesLeaveTheOthersAlone() throws Exception {
        Call lasting = new Call("plain/Echo");

        for (int round = 0; round < 3; round++) {
            List<Call> late = Stream.generate(() -> new Call("plain/Echo", 100))
                    .limit(200)
                    .toList();
            assertThat(late).allMatch(call -> call.status.join().getCode() == Status.Code.DEADLINE_EXCEEDED);
        }

        assertThat(lasting.send("a").next()).isEqualTo("a");
        assertThat(lasting.finish().getCode()).isEqualTo(Status.Code.OK);
    }

    @Test
    void aFloodOfResetsEndsItsConnection() {
        try (Http2Client connection = new Http2Client(gateway.client())) {
            for (int i = 0; i < 50_000 && !connection.isToldToGoAway() && connection.isOpen(); i++) {
                try {
                    connection.open("POST /none/Echo", true).cancel();
                } catch (Exception closed) {
                    break;
                }
            }

            await().until(() -> !connection.isOpen());
            assertThat(gateway.output()).contains("sluice.edge.max-resets");
        }
    }

    @Test
    void aLargeUploadToASlowReaderCompletes() throws IOException {
        raw.run(wire -> {
            wire.head();
            for (int i = 0; i < 100; i++) {
                wire.bytes(300_000);
                Thread.sleep(5);
            }
            wire.send(RawUpstream.ok("whole"));
        });

        try (Http2Client connection = new Http2Client(gateway.client())) {
            Http2Client.Call call = connection
                    .open("POST /raw", true, "content-length: 30000000")
                    .write(new byte[30_000_000], true);
            connection.flush();

            assertThat(call.body()).isEqualTo("whole");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aClientThatLeavesWhileItsUploadIsPausedFreesItsSlot(boolean closesConnection) throws IOException {
        raw.run(wire -> Thread.sleep(wire.head().startsWith("POST") ? 100_000 : 0));

        try (Http2Client connection = new Http2Client(gateway.client())) {
            Http2Client.Call call = connection.open("POST /slot", true).write(new byte[30_000_000], true);
            connection.flush();
            await().during(Duration.ofMillis(300)).until(() -> gateway.metric("sluice.buffered") > 0);
            assertThat(gateway.client().status("GET /slot")).isEqualTo(429);

            if (closesConnection) {
                connection.close();
            } else {
                call.cancel();
            }

            await().until(() -> gateway.client().status("GET /slot") == 502);
        }
    }

    @Test
    void aShedCallIsUnavailableWithAPushback() throws Exception {
        Call unanswered = new Call("narrow/Echo");
        await().until(() -> gateway.metric("sluice.upstream.in.flight") == 1);

        Call shed = new Call("narrow/Echo");

        assertThat(shed.send("a").finish().getCode()).isEqualTo(Status.Code.UNAVAILABLE);
        assertThat(Long.parseLong(shed.trailers.get(PUSHBACK))).isBetween(1000L, 5000L);
        assertThat(unanswered.send("a").next()).isEqualTo("a");
        assertThat(new Call("narrow/Echo").send("b").finish().getCode()).isEqualTo(Status.Code.OK);
    }

    @Test
    void streamsThatAreNotReadHoldUpNoOther() throws Exception {
        Call call = new Call("plain/Echo");
        for (int i = 0; i < 4; i++) {
            ClientCall<String, String> unread = channel.newCall(method("plain/Flood"), CallOptions.DEFAULT);
            unread.start(new ClientCall.Listener<>() {}, new Metadata());
        }

        for (int i = 0; i < 20; i++) {
            assertThat(call.send("a").next()).isEqualTo("a");
            Thread.sleep(25);
        }
        assertThat(call.finish().getCode()).isEqualTo(Status.Code.OK);
    }

    @Test
    void otherHttp2GoesOnAsHttp1WithItsTargetAsItWasSent() throws IOException {
        raw.answer(RawUpstream::ok);
        String target = "/raw/p/https://example.test/a[1]?q=50%&r=caf\u00C3\u00A9";

        String seen = reactor.netty.http.client.HttpClient.create()
                .protocol(HttpProtocol.H2C)
                .baseUrl(gateway.client().url())
                .headers(headers -> headers.add("Cookie", "a=" + "c".repeat(60_000)))
                .get()
                .uri(target)
                .responseSingle((response, body) -> body.asString(ISO_8859_1))
                .block();

        assertThat(seen)
                .startsWith("GET " + target + " HTTP/1.1")
                .contains("c".repeat(60_000))
                .doesNotContain("x-http2");
    }

    private static Server serve(ServerCredentials credentials) throws IOException {
        NettyServerBuilder server =
                NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), credentials);
        for (String service : List.of("plain", "secure", "scarce")) {
            server.addService(ServerServiceDefinition.builder(service)
                    .addMethod(method(service + "/Echo"), (call, headers) -> echo(call, false))
                    .addMethod(method(service + "/Late"), (call, headers) -> echo(call, true))
                    .addMethod(method(service + "/Flood"), GrpcIT::flood)
                    .build());
        }
        return server.build().start();
    }

    private static ServerCall.Listener<String> echo(ServerCall<String, String> call, boolean sendsHeadLate) {
        call.request(Integer.MAX_VALUE);
        if (!sendsHeadLate) {
            call.sendHeaders(new Metadata());
        }
        return new ServerCall.Listener<>() {
            private int count;

            @Override
            public void onMessage(String message) {
                if (count++ == 0 && sendsHeadLate) {
                    call.sendHeaders(new Metadata());
                }
                call.sendMessage(message);
            }

            @Override
            public void onHalfClose() {
                Metadata trailers = new Metadata();
                trailers.put(SUM, "" + count);
                call.close(Status.OK, trailers);
            }
        };
    }

    private static ServerCall.Listener<String> flood(ServerCall<String, String> call, Metadata headers) {
        call.sendHeaders(new Metadata());
        return new ServerCall.Listener<>() {
            @Override
            public void onReady() {
                while (call.isReady()) {
                    call.sendMessage("x".repeat(10_000));
                }
            }
        };
    }

    private static MethodDescriptor<String, String> method(String name) {
        MethodDescriptor.Marshaller<String> text = new MethodDescriptor.Marshaller<>() {
            @Override
            public InputStream stream(String value) {
                return new ByteArrayInputStream(value.getBytes(UTF_8));
            }

            @Override
            public String parse(InputStream stream) {
                try {
                    return new String(stream.readAllBytes(), UTF_8);
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        };
        return MethodDescriptor.newBuilder(text, text)
                .setType(MethodDescriptor.MethodType.BIDI_STREAMING)
                .setFullMethodName(name)
                .build();
    }

    private final class Call extends ClientCall.Listener<String> {
        private final ClientCall<String, String> call;
        private final BlockingQueue<String> received = new LinkedBlockingQueue<>();
        private final CompletableFuture<Status> status = new CompletableFuture<>();
        private volatile Metadata trailers;

        Call(String name) {
            this(name, 30_000);
        }

        Call(String name, int deadlineMillis) {
            call = channel.newCall(
                    method(name), CallOptions.DEFAULT.withDeadlineAfter(deadlineMillis, TimeUnit.MILLISECONDS));
            call.start(this, new Metadata());
            call.request(Integer.MAX_VALUE);
        }

        Call send(String message) {
            call.sendMessage(message);
            return this;
        }

        String next() throws InterruptedException {
            return received.poll(30, TimeUnit.SECONDS);
        }

        Status finish() {
            call.halfClose();
            return status.join();
        }

        @Override
        public void onMessage(String message) {
            received.add(message);
        }

        @Override
        public void onClose(Status end, Metadata sent) {
            trailers = sent;
            status.complete(end);
        }
    }
}
