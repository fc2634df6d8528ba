package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.sql.SqlSettings;
import dev.sluice.internal.store.sql.SqlStore;
import dev.sluice.testing.BadLink;
import dev.sluice.testing.Certificate;
import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MariaDb;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

@Tag("slow")
class SqlOverHttpTest {
    @AutoClose
    static final MariaDb database = new MariaDb();

    @ParameterizedTest
    @ValueSource(strings = {"mariadb", "mysql"})
    void itStartsWithoutTheDatabaseAndOutlivesASilence(String driver) throws IOException {
        try (BadLink link = new BadLink(Loopback.freePort());
                TestGateway gateway = new TestGateway()
                        .route(driver, "IpRateLimit=5/d")
                        .route("ample", "IpRateLimit=1000/d")
                        .route("closed", "{name: IpRateLimit, args: {limit: 1000/d, on-store-failure: closed}}")
                        .set(MariaDb.settings(driver, link.port()))
                        .start()) {
            Client client = gateway.client();
            String request = "GET /" + driver;
            assertThat(client.statuses(2, request)).containsOnly(200);
            assertThat(client.status("GET /closed")).isEqualTo(503);
            assertThat(gateway.health()).containsEntry("store", "sql").containsEntry("reason", "connection");

            link.pointAt(database.port());
            gateway.awaitHealthyStore();
            assertThat(client.send(request).number("RateLimit-Remaining")).isEqualTo(2);

            // While background work holds the open connections, a request gets a new one and meets no silence.
            await().pollInSameThread().until(() -> {
                link.silenceOpenConnections();
                assertThat(client.status("GET /ample")).isEqualTo(200);
                return gateway.count("sluice.store.failures", "reason", "timeout") > 0;
            });
            assertThat(client.status(request)).isEqualTo(200);
            gateway.awaitHealthyStore();
            assertThat(client.status("GET /closed")).isEqualTo(200);
            assertThat(gateway.count("sluice.store.failures", "reason", "timeout"))
                    .isPositive();
        }
    }

    @Test
    void aSecureUrlMeansVerifiedTls(@TempDir Path directory) throws Exception {
        Certificate certificate = Certificate.in(directory, "DNS:localhost,IP:" + Loopback.HOST);
        try (MariaDb secure = new MariaDb(certificate)) {
            for (String driver : List.of("mariadb", "mysql")) {
                String trust = (driver.equals("mysql") ? "sslCa" : "serverSslCert");
                BiFunction<MariaDb, Map<String, String>, Boolean> connects = (server, properties) -> {
                    String url = "r2dbcs:" + driver + "://" + Loopback.HOST + ":" + server.port();
                    try (SharedStore store =
                            SqlStore.open(new SqlSettings(url, "sluice", "sluice", "p@ss", properties))) {
                        return store.documents()
                                .read("any")
                                .then(Mono.just(true))
                                .onErrorReturn(false)
                                .block();
                    }
                };
                Map<String, String> trusting = Map.of(trust, certificate.file().toString());
                assertThat(connects.apply(secure, trusting)).as(driver).isTrue();
                assertThat(connects.apply(secure, Map.of()))
                        .as(driver + " with an unknown authority")
                        .isFalse();
                assertThat(connects.apply(database, trusting))
                        .as(driver + " without TLS")
                        .isFalse();
            }
        }
    }

    @Test
    void aWrongPasswordIsNamedAndNotShown() throws IOException {
        String[] settings = MariaDb.settings("mariadb", database.port());
        settings[3] = "spring.r2dbc.password=hush";
        try (TestGateway gateway =
                new TestGateway().route("a", "IpRateLimit=5/d").set(settings).start()) {
            assertThat(gateway.health()).containsEntry("reason", "auth");
            assertThat(gateway.log()).noneMatch(line -> line.contains("hush"));
        }
    }

    @Test
    void whatItCannotServeIsRefusedByName() throws IOException {
        try (TestGateway gateway =
                new TestGateway().route("a", "Idempotency").set(MariaDb.settings("mariadb", database.port()))) {
            assertThatThrownBy(gateway::start)
                    .hasStackTraceContaining("Idempotency: sluice.store=sql cannot keep responses");
        }
        try (TestGateway gateway = new TestGateway()
                .route("a", "IpRateLimit=5/d")
                .set("sluice.store=sql", "spring.r2dbc.url=jdbc:mysql://u:hush@db/x")) {
            assertThatThrownBy(gateway::start)
                    .hasStackTraceContaining("expected r2dbc:mariadb://")
                    .hasMessageNotContaining("hush");
        }
    }
}
