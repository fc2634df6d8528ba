package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Certificate;
import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.WebSocketCases;
import dev.sluice.testing.Wire;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.http.HttpClient;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import org.springframework.boot.ssl.pem.PemSslStoreDetails;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;

/** The gateway with TLS on both sides, behind a balancer that speaks the PROXY protocol. */
class TlsIT {

    private static final String SECRET = "GET /?secret HTTP/1.1\nHost: x\n\n";
    private static final byte[] HALF_A_HELLO = HexFormat.of().parseHex("16030100ff0100");
    private static final String PREFACE = "PRI * HTTP/2.0\n\nSM\n\n";
    private static final String NO_SETTINGS = "000000040000000000";

    @TempDir
    static Path directory;

    static SSLContext tls;
    static DisposableServer upstream;
    static DisposableServer misnamed;

    @AutoClose
    static Jar gateway;

    private final Client plain = gateway.client();
    private final Client secure = new Client(plain.url().replace("http:", "https:"), List.of());

    @BeforeAll
    static void start() throws IOException {
        Certificate certificate = Certificate.in(directory);
        tls = SslBundle.of(new PemSslStoreBundle(null, PemSslStoreDetails.forCertificate("file:" + certificate.file())))
                .createSslContext();
        upstream = certificate
                .server()
                .handle((request, response) -> switch (request.uri()) {
                    case "/socket/ws" ->
                        response.sendWebsocket(
                                (in, out) -> out.sendString(in.receive().asString()));
                    case "/address" ->
                        response.sendString(Mono.just(request.requestHeaders().get("X-Forwarded-For") + " by "
                                + request.requestHeaders().get("X-Forwarded-Proto")));
                    default ->
                        response.header("Content-Type", "text/plain")
                                .send(request.receive().retain());
                })
                .bindNow();
        Certificate ofAnotherName = Certificate.in(Files.createDirectory(directory.resolve("other")), "DNS:other.test");
        misnamed = ofAnotherName
                .server()
                .handle((request, response) -> response.send())
                .bindNow();
        Files.writeString(directory.resolve("application.yml"), """
                server:
                  ssl: {certificate: cert.pem, certificate-private-key: key.pem, ciphers: TLS_AES_256_GCM_SHA384}
                  compression.enabled: true
                management.server.ssl.enabled: false
                sluice: {proxy-protocol: true, trusted-proxies: 127.0.0.1, edge.header-timeout: 3s}
                spring.cloud.gateway.server.webflux:
                  httpclient.ssl.trusted-x509-certificates: [%s, %s]
                  routes:
                    - {id: misnamed, uri: "https://%s:%d", predicates: [Path=/misnamed]}
                    - {id: api, uri: "https://%s:%d", predicates: [Path=/**], filters: [IpRateLimit=1000/d]}
                """.formatted(
                        certificate.file(),
                        ofAnotherName.file(),
                        Loopback.HOST,
                        misnamed.port(),
                        Loopback.HOST,
                        upstream.port()));
        gateway = Jar.run(directory, Jar.FIND_LEAKS);
    }

    @AfterAll
    static void nothingLeaked() throws IOException {
        upstream.disposeNow();
        misnamed.disposeNow();
        gateway.assertCalm();
    }

    @ParameterizedTest
    @EnumSource
    void aLargeBodyPassesBothWaysAndCanBeCompressed(HttpClient.Version version) throws Exception {
        HttpClient http =
                HttpClient.newBuilder().sslContext(tls).version(version).build();
        String body = "0123456789".repeat(300_000);

        HttpResponse<String> echo =
                http.send(secure.build("POST /echo", BodyPublishers.ofString(body)), BodyHandlers.ofString());
        HttpResponse<InputStream> packed = http.send(
                secure.with("Accept-Encoding: gzip").build("POST /echo", BodyPublishers.ofString(body)),
                BodyHandlers.ofInputStream());

        assertThat(echo.version()).isEqualTo(version);
        assertThat(echo.headers().firstValue("RateLimit")).isPresent();
        assertThat(echo.body()).isEqualTo(body);
        assertThat(new GZIPInputStream(packed.body())).hasContent(body);
    }

    @Test
    void anUpstreamNeedsACertificateForItsName() throws IOException {
        try (Wire wire = overTls(plain.open(""))) {
            assertThat(wire.send("GET /misnamed HTTP/1.1\nHost: x\n\n").head()).startsWith("HTTP/1.1 502");
        }
        await().until(() -> gateway.output().contains("CertificateException"));
    }

    @Test
    void aCipherThatIsNotListedIsRefused() throws IOException {
        try (SSLSocket socket =
                (SSLSocket) tls.getSocketFactory().createSocket(plain.open(""), Loopback.HOST, 443, true)) {
            socket.setEnabledCipherSuites(new String[] {"TLS_CHACHA20_POLY1305_SHA256"});

            assertThatThrownBy(socket::startHandshake).isInstanceOf(SSLHandshakeException.class);
        }
    }

    @Test
    void theProxyProtocolComesBeforeTheHandshake() throws IOException {
        try (Wire wire = overTls(plain.open("PROXY TCP4 203.0.113.9 192.0.2.1 50000 443\n"))) {
            assertThat(wire.send("GET /address HTTP/1.1\nHost: x\n\n").message())
                    .endsWith("203.0.113.9 by https");
        }
    }

    @Test
    void aWebSocketIsSecureOnBothSides() throws IOException {
        try (Wire wire = overTls(plain.open(""))) {
            assertThat(wire.send(WebSocketCases.HANDSHAKE).head()).startsWith("HTTP/1.1 101");
            assertThat(wire.sendBytes(HexFormat.of().parseHex("8182000000006869"))
                            .bytes(4))
                    .asHexString()
                    .isEqualTo("81026869");
        }
    }

    @Test
    void aHandshakeOrAHeaderThatNeverEndsIsLetGo() throws IOException {
        try (Wire handshake = plain.connect().sendBytes(HALF_A_HELLO);
                Wire header = overTls(plain.open("")).send("GET / HTTP/1.1\nHo")) {
            assertThat(header.head()).startsWith("HTTP/1.1 408");
            assertThat(handshake.rest()).doesNotContain("HTTP");
        }
    }

    @Test
    void brokenHandshakesAreCountedRatherThanLoggedEach() throws Exception {
        assertCounted(() -> {
            for (String start : List.of(SECRET, "PROXY secret that is no header\n")) {
                try (Wire wire = plain.connect()) {
                    wire.send(start).rest();
                }
            }
            plain.connect().sendBytes(HALF_A_HELLO).reset();
            plain.connect().sendBytes(HALF_A_HELLO).close();
            try (Socket socket = plain.open("")) {
                overTls(socket).send("GET /address HTTP/1.1\nHost: x\n\n").message();
                return new Wire(socket).send(SECRET).rest();
            }
        });
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        half a header block      | 000001 0104 00000001 ff
        no method                | 000002 0105 00000001 8784
        no path                  | 000002 0105 00000001 8287
        a space in the method    | 00000a 0105 00000001 0203612062 8784 010178
        a status                 | 00000b 0104 00000001 828784 010178 0803313030
        no host                  | 000003 0105 00000001 828784
        a name in capitals       | 00000b 0105 00000001 828784 010178 0001410161
        a line feed in a value   | 00000b 0105 00000001 828784 010178 000161010a
        less than the length     | 00000a 0104 00000001 838784 010178 0f0d0139 000001 0001 00000001 61
        data after the end       | 000006 0105 00000001 828784 010178 000001 0001 00000001 61
        a reset in a body        | 000006 0104 00000001 838784 010178 000004 0300 00000001 00000008
        data without a stream    | 000001 0001 00000005 61
        a window of nothing      | 000006 0104 00000001 838784 010178 000004 0800 00000001 00000000
        a frame that is too long | ffffff 0000 00000001 61
        """)
    void soAreBrokenFramesOfHttp2(String what, String frames) throws Exception {
        assertCounted(() -> {
            try (Socket socket = plain.open("")) {
                // This comes first, since TLS closes the socket if the gateway hangs up.
                socket.setSoLinger(true, 0);
                overTls(socket, "h2")
                        .send(PREFACE)
                        .sendBytes(HexFormat.of().parseHex(NO_SETTINGS + frames.replace(" ", "")))
                        .bytes(1);
                // Time for the request to get as far as it will.
                Thread.sleep(20);
                return what;
            }
        });
    }

    @Test
    void aStreamThatIsNoRequestIsReset() throws IOException {
        try (Wire wire = overTls(plain.open(""), "h2")) {
            wire.send(PREFACE).sendBytes(HexFormat.of().parseHex(NO_SETTINGS + "0000020105000000018784"));

            wire.until(new String(HexFormat.of().parseHex("000004030000000001"), ISO_8859_1));
            assertThat(wire.bytes(4)).as("PROTOCOL_ERROR").asHexString().isEqualTo("00000001");
        }
    }

    private static void assertCounted(Callable<?> client) throws Exception {
        long before = gateway.output().lines().count();
        for (int i = 0; i < 11; i++) {
            client.call();
        }
        await().until(() -> gateway.metric("sluice.edge.requests") == 0);

        assertThat(gateway.output().lines().skip(before))
                .hasSizeLessThan(10)
                .noneMatch(line -> line.contains("secret"));
    }

    private static Wire overTls(Socket socket, String... protocols) throws IOException {
        SSLSocket secured =
                (SSLSocket) tls.getSocketFactory().createSocket(socket, Loopback.HOST, socket.getPort(), true);
        SSLParameters parameters = secured.getSSLParameters();
        parameters.setApplicationProtocols(protocols);
        secured.setSSLParameters(parameters);
        return new Wire(secured);
    }
}
