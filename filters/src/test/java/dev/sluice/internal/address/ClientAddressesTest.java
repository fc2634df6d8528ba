package dev.sluice.internal.address;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientAddressesTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        CF-Connecting-IP          | 203.0.113.9                                    | 203.0.113.9
        X-Real-IP                 | 2001:db8::9                                    | 2001:db8::9
        X-Anything                | 6.6.6.6, 203.0.113.9                           | 203.0.113.9
        X-Real-IP                 | nobody                                         | 127.0.0.1
        CloudFront-Viewer-Address | 203.0.113.9:46532                              | 203.0.113.9
        CloudFront-Viewer-Address | 2001:db8::9:443                                | 2001:db8::9
        cloudfront-viewer-address | 2001:db8:0:0:0:0:0:9:46532                     | 2001:db8::9
        Forwarded                 | for=203.0.113.9                                | 203.0.113.9
        Forwarded                 | proto=https;For="[2001:db8::9]:4711";by=_a     | 2001:db8::9
        Forwarded                 | for=6.6.6.6, for=203.0.113.9, for=10.1.1.1     | 203.0.113.9
        Forwarded                 | for="6.6.6.6, for=203.0.113.9                  | 203.0.113.9
        Forwarded                 | for=203.0.113.9;host="a;for=6.6.6.6"           | 203.0.113.9
        Forwarded                 | for=203.0.113.9;host="a,for=6.6.6.6;b="        | 127.0.0.1
        Forwarded                 | for=6.6.6.6, for=_hidden                       | 127.0.0.1
        """)
    void aTrustedProxyNamesTheClientInTheChosenHeader(String name, String value, String client) {
        assertThat(clientOf("127.0.0.1", name, Map.of(name, value, "X-Forwarded-For", "6.6.6.6"))
                        .ip())
                .hasToString(client);
    }

    @Test
    void nobodyElseDoes() {
        ClientAddress client = clientOf("10.1.1.1", "X-Real-IP", Map.of("X-Real-IP", "6.6.6.6"));

        assertThat(client.ip()).hasToString("127.0.0.1");
        assertThat(client.proxy()).as("it is never exempt").isTrue();
    }

    @Test
    void noOtherHeaderStandsInForIt() {
        assertThat(clientOf("127.0.0.1", "X-Real-IP", Map.of("X-Forwarded-For", "6.6.6.6"))
                        .ip())
                .hasToString("127.0.0.1");
    }

    private static ClientAddress clientOf(String trusted, String header, Map<String, String> sent) {
        AddressRanges proxies = new AddressRanges(List.of(Addresses.range(trusted), Addresses.range("10.0.0.0/8")));
        RawRequest raw = new RawRequest(
                InetAddress.getLoopbackAddress(),
                "http",
                "/",
                name -> Stream.ofNullable(sent.get(name)).toList(),
                null);
        return new ClientAddresses(proxies, new AddressHeader(header), 64)
                .of(raw)
                .client();
    }
}
