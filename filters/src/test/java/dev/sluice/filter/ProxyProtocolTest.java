package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Wire;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class ProxyProtocolTest {

    private static final String VERSION_2 = "0d0a0d0a000d0a515549540a";
    private static final String REQUEST = "GET /api HTTP/1.1\nHost: x\nX-Forwarded-For: 198.51.100.7\n\n";

    @AutoClose
    static final TestGateway gateway = trusting("127.0.0.1,10.0.0.0/8");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        PROXY TCP4 203.0.113.9 192.0.2.1 50000 443   | 203.0.113.9
        PROXY TCP6 2001:db8::9 2001:db8::1 50000 443 | 2001:db8::9
        PROXY TCP4 10.1.1.1 192.0.2.1 50000 443      | 198.51.100.7, 10.1.1.1
        PROXY UNKNOWN                                | 198.51.100.7, 127.0.0.1
        """)
    void theSourceOfVersionOneIsThePeerOfEveryRequestOnTheConnection(String header, String hops) throws IOException {
        try (Wire wire = gateway.client().connect().send(header + "\n")) {
            assertThat(List.of(hopsOfARequestOn(wire), hopsOfARequestOn(wire))).containsOnly(hops);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        2111000c cb007109 c0000201 c350 01bb          | 203.0.113.9
        21110011 cb007109 c0000201 c350 01bb ea0002aabb | 203.0.113.9
        20000000                                      | 198.51.100.7, 127.0.0.1
        """)
    void soIsThatOfVersionTwo(String hex, String hops) throws IOException {
        try (Wire wire = gateway.client().connect()) {
            wire.sendBytes(HexFormat.of().parseHex(VERSION_2 + hex.replace(" ", "")));

            assertThat(hopsOfARequestOn(wire)).isEqualTo(hops);
        }
    }

    @Test
    void aTrustedPeerMayLeaveItOut() {
        assertThat(gateway.client().status("GET /api")).isEqualTo(200);
    }

    @Test
    void nobodyElseMaySpeakIt() throws IOException {
        try (TestGateway other = trusting("10.0.0.0/8");
                Wire wire = other.client().connect()) {
            assertThat(wire.send("PROXY TCP4 203.0.113.9 192.0.2.1 50000 443\n" + REQUEST)
                            .head())
                    .startsWith("HTTP/1.1 400");
            assertThat(other.upstream().seen()).isEmpty();
            assertThat(other.client().status("GET /api")).isEqualTo(200);
        }
    }

    private static String hopsOfARequestOn(Wire wire) throws IOException {
        gateway.upstream().reset();
        assertThat(wire.send(REQUEST).message()).startsWith("HTTP/1.1 200");
        return gateway.upstream().seen().get(0).headers().get("X-Forwarded-For");
    }

    private static TestGateway trusting(String proxies) {
        return new TestGateway()
                .set("sluice.proxy-protocol=true", "sluice.trusted-proxies=" + proxies)
                .route("api", "IpRateLimit=100/h")
                .start();
    }
}
