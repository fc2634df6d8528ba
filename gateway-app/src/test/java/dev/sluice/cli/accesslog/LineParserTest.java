package dev.sluice.cli.accesslog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.RequestPath;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LineParserTest {
    private static final String TIME = "[15/Jan/2027:13:00:00 +0100]";
    private static final long NOON =
            TimeUnit.SECONDS.toMicros(Instant.parse("2027-01-15T12:00:00Z").getEpochSecond());

    private final LineParser parser =
            new LineParser(new Clients(64, new AddressRanges(List.of(Addresses.range("10.0.0.0/8")))), true);

    /** Each is the same request, at noon UTC. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            COMMON        | 0    | 203.0.113.7 - - @ "GET /a?b=c HTTP/1.1" 404 -
            COMMON        | 0    | ::ffff:203.0.113.7 ident ana @ "GET /a?b=c" 404 12
            COMMON        | 0    | 203.0.113.7 - Ana de Sá [15/JAN/2027:12:00:00] "GET  /a?b=c HTTP/1.0" 404 12
            COMBINED      | 0    | 203.0.113.7 - - @ "GET /a?b=c HTTP/2.0" 404 12 "-" "a \\"quoted\\" agent"
            COMBINED      | 0    | api.example.com:443 203.0.113.7 - - [2027-01-15T12:00:00+00:00] "GET /a?b=c HTTP/1.1" 404 12 "-" "curl"
            COMBINED      | 0    | Jan 15 13:00:00 web nginx[12]: 203.0.113.7 - - @ "GET /a?b=c HTTP/1.1" 404 12 "-" "curl"
            COMBINED      | 0    | 10.0.0.1 - - @ "GET /a?b=c HTTP/1.1" 404 12 "-" "curl" "198.51.100.1, 203.0.113.7"
            COMBINED      | 0    | 203.0.113.7 - - @ "GET /a?b=c HTTP/1.1" 404 12 "-" "curl" "198.51.100.1"
            COMBINED      | 0    | 203.0.113.7, 10.0.0.2 - - @ "GET /a?b=c HTTP/1.1" 404 12 "-" "curl"
            INGRESS_NGINX | 2500 | 203.0.113.7 - - [15/Jan/2027:12:00:02 +0000] "GET /a?b=c HTTP/1.1" 404 12 "-" "curl" 90 2.500 [ns-api-80] [] 10.1.2.3:80 12 2.499 404 9f
            ENVOY         | 25   | [2027-01-15T12:00:00.000Z] "GET /a?b=c HTTP/1.1" 404 - 0 12 25 24 "198.51.100.1,203.0.113.7" "curl" "id" "api" "10.1.2.3:80"
            ENVOY         | 25   | [2027-01-15T12:00:00.000Z] "GET /a?b=c HTTP/1.1" 404 - via_upstream - "-" 0 12 25 - "203.0.113.7" "curl" "id" "api" "-"
            ALB           | 25   | h2 2027-01-15T12:00:00.025000Z app/lb/1 203.0.113.7:4711 10.1.2.3:80 0.001 0.024 -1 404 404 90 120 "GET https://api:443/a?b=c HTTP/2.0" "curl" - - arn "Root=1" "-" "-" 0 2027-01-15T12:00:00.000000Z "forward"
            SLUICE        | 25   | {"time":"2027-01-15T12:00:00Z","method":"GET","path":"/a?b=c","address":"203.0.113.7","status":404,"duration_ms":25.0}
            """)
    void everyFormatGivesTheSameRequest(Format format, long millis, String line) {
        assertThat(parser.parse(line.replace("@", TIME)))
                .extracting(
                        Entry::format,
                        Entry::time,
                        Entry::client,
                        Entry::method,
                        Entry::target,
                        Entry::status,
                        Entry::durationMicros)
                .containsExactly(format, NOON, "203.0.113.7", "GET", "/a?b=c", 404, millis * 1000);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            Proxy.Example.COM | GET /a b.html HTTP/1.0 | proxy.example.com | GET /a%20b.html
            2001:db8:1:2::7   | GET /a"b HTTP/1.0      | 2001:db8:1:2::/64 | GET /a"b
            localhost         | GET /\\xD0\\xB0 HTTP/1.1 | localhost       | GET /%D0%B0
            203.0.113.7       | \\x16\\x03\\x01        | 203.0.113.7       | - /
            203.0.113.7       | -                      | 203.0.113.7       | - /
            203.0.113.7       | OPTIONS * HTTP/1.0     | 203.0.113.7       | OPTIONS /
            """)
    void anOddLineIsStillARequest(String host, String request, String client, String read) {
        Entry entry = parser.parse(host + " - - " + TIME + " \"" + request + "\" 400 0");

        assertThat(entry.client()).isEqualTo(client);
        assertThat(entry.method() + " " + entry.target()).isEqualTo(read);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "- - - " + TIME + " \"GET /\" 200 0",
                "203.0.113 - - " + TIME + " \"GET /\" 200 0",
                "203.0.113.7 - - [32/Jan/2027:13:00:00 +0100] \"GET /\" 200 0",
                "203.0.113.7 - - [15/Jan/2027:13",
                "Jan 15 12:00:00 lb haproxy[1]: 203.0.113.7:4711 [15/Jan/2027:12:00:00.655] in api/a 1/0/3/6/9 200 27 \"GET / HTTP/1.1\"",
                "{\"time\":",
                "{\"time\":[],\"address\":{}}",
                "2027/01/15 12:00:00 [error] 12#12: open() failed",
                "[2027-01-15T12:00:00.000Z] \"GET / HTTP/1.1\" 200 - 0 1 2 3 \"-\" \"curl\" \"id\" \"api\" \"-\""
            })
    void aLineWithoutAClientAndATimeIsNone(String line) {
        assertThat(parser.parse(line)).isNull();
    }

    @Test
    void noDamageMakesItThrow() {
        Random random = new Random(8);
        IntStream.range(0, 20_000).forEach(i -> parseDamaged(random));
    }

    private void parseDamaged(Random random) {
        StringBuilder line = new StringBuilder(List.of(
                        "203.0.113.7 - - " + TIME
                                + " \"GET /a%2e/b;c?d HTTP/1.1\" 200 1 \"-\" \"c\" 9 2.5 [a] [] b 1 2 3",
                        "[2027-01-15T12:00:00.000Z] \"GET / HTTP/1.1\" 200 - 0 1 2 3 \"203.0.113.7\" \"c\"",
                        "h2 2027-01-15T12:00:00.025000Z a 203.0.113.7:1 b 0.1 0.2 0.3 200 200 9 1 \"GET https://a:443/ HTTP/2.0\" \"c\"",
                        "{\"time\":\"2027-01-15T12:00:00Z\",\"address\":\"203.0.113.7\",\"tenant\":\"a\",\"status\":200,\"duration_ms\":1}")
                .get(random.nextInt(4)));
        for (int i = 0; i < 3; i++) {
            int at = random.nextInt(line.length());
            line.replace(at, at + random.nextInt(4), String.valueOf("\"\\[] .:-%e9\uFFFD".charAt(random.nextInt(12))));
        }

        Entry entry = parser.parse(line.toString());

        if (entry != null) {
            assertThat(new RequestPath(entry.path()).readings()).isNotEmpty();
        }
    }
}
