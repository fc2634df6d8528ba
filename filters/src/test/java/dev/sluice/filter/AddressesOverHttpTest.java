package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Client;
import java.io.IOException;
import java.net.Socket;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class AddressesOverHttpTest {

    @AutoClose
    static final TestGateway behindProxy = new TestGateway()
            .set("sluice.trusted-proxies=127.0.0.1,10.0.0.0/8")
            .route("one", "IpRateLimit=1/h")
            .route("cookie", "{name: IpRateLimit, args: {limit: 1/h, by: 'cookie:sid'}}")
            .route("unreadable", "IpRateLimit=100/d")
            .route("exempt", "{name: IpRateLimit, args: {limit: 0/s, exempt: [127.0.0.1, 10.0.0.0/8, 192.0.2.0/24]}}")
            .start();

    private final Client proxy = behindProxy.client();

    @BeforeEach
    void forgetEarlierRequests() {
        behindProxy.upstream().reset();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "unrelated=setting",
                "spring.main.cloud-platform=kubernetes",
                "server.request.header.forwarded.strategy=framework"
            })
    void anUntrustedPeerCannotChooseItsAddress(String setting) throws IOException {
        try (TestGateway gateway = new TestGateway()
                .set(setting, "sluice.store=memory")
                .route("api", "IpRateLimit=3/h")
                .route("exempt", "{name: IpRateLimit, args: {limit: 0/s, exempt: 127.0.0.1}}")
                .start()) {
            Client client = gateway.client();
            IntStream.range(0, 10)
                    .forEach(i -> client.from("198.51.100." + i)
                            .with("Forwarded: for=192.0.2." + i, "X-Forwarded-Proto: https")
                            .send("GET /api"));

            assertThat(gateway.upstream().seen()).hasSize(3).allSatisfy(seen -> {
                assertThat(seen.headers().getAll("X-Forwarded-For")).containsExactly("127.0.0.1");
                assertThat(seen.headers().getAll("X-Forwarded-Proto")).containsExactly("http");
            });
            assertThat(gateway.log())
                    .filteredOn(line -> line.contains("sluice.trusted-proxies"))
                    .singleElement()
                    .asString()
                    .startsWith("WARN 127.0.0.1");
            assertThat(client.status("GET /exempt")).isEqualTo(200);
            assertThat(client.from("198.51.100.1").status("GET /exempt"))
                    .as("a proxy that nobody declared")
                    .isEqualTo(429);
        }
    }

    @Test
    void theClientIsTheFirstUntrustedHopFromTheRight() {
        assertThat(proxy.from("198.51.100.1,203.0.113.7").status("GET /one")).isEqualTo(200);

        assertThat(Stream.of(
                        proxy.from("198.51.100.2").from("203.0.113.7"),
                        proxy.from("junk, 203.0.113.7, 10.1.1.1"),
                        proxy.from("203.0.113.7,"),
                        proxy.from("203.0.113.7, ,10.1.1.1").from(""),
                        proxy.from("203.0.113.7:50001"),
                        proxy.from("203.0.113.7:50002"),
                        proxy.from("::ffff:203.0.113.7")))
                .allMatch(client -> client.status("GET /one") == 429);
        assertThat(proxy.from("198.51.100.1").status("GET /one")).isEqualTo(200);
    }

    @Test
    void anIpv6NetworkIsOneClient() {
        for (int i = 0; i < 100; i++) {
            String address = "2001:db8:1:2:" + i + "::" + i;
            proxy.from(i % 2 == 0 ? address : "[" + address + "]:443").send("GET /one");
        }

        assertThat(behindProxy.upstream().seen()).hasSize(1);
        assertThat(proxy.from("2001:db8:1:3::1").status("GET /one")).isEqualTo(200);
    }

    @Test
    void anUnreadableEntryCountsAsTheNearestTrustedHop() {
        assertThat(Stream.of("unknown", "host.invalid", "localhost", ",", "", "203.0.113.9, unknown"))
                .map(entry -> proxy.from(entry).send("GET /unreadable").number("RateLimit-Remaining"))
                .containsExactly(99L, 98L, 97L, 96L, 95L, 94L);
        assertThat(proxy.from("unknown, 10.1.1.1").send("GET /unreadable").number("RateLimit-Remaining"))
                .isEqualTo(99);
    }

    @Test
    void aClientCannotHideItsAddressFromTheUpstream() throws IOException {
        try (Socket socket = proxy.open(
                "GET /unreadable HTTP/1.1\nHost: x\nConnection: X-Forwarded-For\nX-Forwarded-For: 203.0.113.60\n\n")) {
            assertThat(Client.statusLine(socket)).endsWith("200");
        }

        assertThat(behindProxy.upstream().seen().get(0).headers().get("X-Forwarded-For"))
                .startsWith("203.0.113.60");
    }

    @Test
    void aProxyIsNeverExempt() {
        assertThat(proxy.from("192.0.2.1").status("GET /exempt")).isEqualTo(200);
        assertThat(Stream.of(proxy, proxy.from("unknown"), proxy.from("unknown, 10.1.1.1")))
                .allMatch(client -> client.status("GET /exempt") == 429);
    }

    @Test
    void theUpstreamLearnsTheTrueClient() {
        proxy.from("6.6.6.6, 203.0.113.50, 10.1.1.1")
                .with("X-Forwarded-Proto: https", "X-Forwarded-Host: api.example.com")
                .send("GET /one");

        var headers = behindProxy.upstream().seen().get(0).headers();
        assertThat(headers.getAll("X-Forwarded-For")).containsExactly("203.0.113.50, 10.1.1.1, 127.0.0.1");
        assertThat(headers.getAll("X-Forwarded-Proto")).containsExactly("https");
        assertThat(headers.getAll("X-Forwarded-Host")).containsExactly("api.example.com");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a b", "{\"id\": 1, \"name\": \"ana\"}", "back\\slash"})
    void aCookieOfAnyTextIsCountedByItsValueRatherThanByAddress(String value) {
        assertThat(Stream.of(
                        proxy.from("192.0.2.1").with("Cookie: sid=" + value),
                        proxy.from("192.0.2.2").with("Cookie: a={x y};  sid=\"" + value + "\"; b"),
                        proxy.from("192.0.2.1").with("Cookie: sid=other " + value)))
                .map(client -> client.status("GET /cookie"))
                .containsExactly(200, 429, 200);
    }
}
