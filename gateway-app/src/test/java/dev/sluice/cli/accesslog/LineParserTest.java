package dev.sluice.cli.accesslog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.RequestPath;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;

class LineParserTest {
    private static final String TIME = "[15/Jan/2027:13:00:00 +0100]";
    private static final String COMBINED = "203.0.113.7 - - " + TIME + " \"GET /a?b=c HTTP/1.1\" 404 12 \"-\" \"curl\"";
    private static final long NOON =
            TimeUnit.SECONDS.toMicros(Instant.parse("2027-01-15T12:00:00Z").getEpochSecond());

    /** Each is the same request, which came at noon UTC. */
    @ParameterizedTest
    @CsvSource(delimiter = '¦', quoteCharacter = '`', textBlock = """
            common         ¦ 0    ¦ 203.0.113.7 - - @ "GET /a?b=c HTTP/1.1" 404 -
            common         ¦ 0    ¦ ::ffff:203.0.113.7 ident ana @ "GET /a?b=c" 404 12
            common         ¦ 0    ¦ 203.0.113.7 - Ana de Sá [15/JAN/2027:12:00:00] "GET  /a?b=c HTTP/1.0" 404 12
            common         ¦ 0    ¦ 203.0.113.7 - - [15/Jan/2027 12:00:00] "GET /a?b=c HTTP/1.1" 404 -
            common         ¦ 0    ¦ 203.0.113.7 - - [2027-01-15T14:00:00+0200] "GET /a?b=c HTTP/1.1" 404 -
            combined       ¦ 0    ¦ 203.0.113.7 - - @ "GET /a?b=c HTTP/2.0" 404 12 "-" "a \\"quoted\\" agent"
            combined       ¦ 0    ¦ 10.0.0.1 - - @ "GET /a?b=c HTTP/1.1" 404 12 "-" "curl" "198.51.100.1, 203.0.113.7"
            combined       ¦ 0    ¦ unix: - - @ "GET /a?b=c HTTP/1.1" 404 12 "-" "curl" "203.0.113.7"
            combined       ¦ 0    ¦ 203.0.113.7 - - @ "GET /a?b=c HTTP/1.1" 404 12 "https://a.test/" "curl" "198.51.100.1"
            combined       ¦ 0    ¦ 203.0.113.7, 10.0.0.2 - - @ "GET /a?b=c HTTP/1.1" 404 12 "-" "curl"
            vhost-combined ¦ 0    ¦ api.example.com:443 203.0.113.7 - - [2027-01-15T12:00:00+00:00] "GET /a?b=c HTTP/1.1" 404 12 "-" "curl"
            ingress-nginx  ¦ 2500 ¦ 203.0.113.7 - - [15/Jan/2027:12:00:02 +0000] "GET /a?b=c HTTP/1.1" 404 12 "-" "curl" 90 2.500 [ns-api-80] [] 10.1.2.3:80, 10.1.2.4:80 0, 12 0.1, 2.399 502, 404 9f
            traefik        ¦ 25   ¦ 203.0.113.7 - - @ "GET /a?b=c HTTP/1.1" 404 12 "-" "curl" 7 "api@file" "http://10.1.2.3" 25ms
            envoy          ¦ 25   ¦ [2027-01-15T12:00:00.000Z] "GET /a?b=c HTTP/1.1" 404 - 0 12 25 24 "198.51.100.1,203.0.113.7" "curl" "id" "api" "10.1.2.3:80"
            istio          ¦ 25   ¦ [2027-01-15T12:00:00.000Z] "GET /a?b=c HTTP/1.1" 404 - via_upstream - "-" 0 12 25 - "203.0.113.7" "curl" "id" "api" "-" in|80|| - 10.1.2.3:80 10.9.9.9:1 - default
            istio          ¦ 25   ¦ [2027-01-15T12:00:00.000Z] "GET /a?b=c HTTP/1.1" 404 - via_upstream - "-" 0 12 25 - "-" "curl" "id" "api" "-" in|80|| - 10.1.2.3:80 203.0.113.7:4711 - default
            alb            ¦ 9000 ¦ wss 2027-01-15T12:00:09.000000Z app/lb/1 203.0.113.7:4711 - -1 -1 -1 404 - 90 120 "GET https://api:443/a?b=c HTTP/2.0" "curl" - - arn "Root=1" "-" "-" 0 2027-01-15T12:00:00.000000Z "forward" "-"
            elb            ¦ 25   ¦ 2027-01-15T12:00:00.000000Z lb 203.0.113.7:4711 10.1.2.3:80 0.001 0.023 0.001 404 404 0 12 "GET http://api:80/a?b=c HTTP/1.1" "curl" - -
            s3             ¦ 25   ¦ 79a59df9 bucket @ 203.0.113.7 - R1 REST.GET.OBJECT a "GET /a?b=c HTTP/1.1" 404 NoSuchKey 12 - 25 - "-" "curl" - host
            haproxy        ¦ 25   ¦ ::ffff:203.0.113.7:4711 [15/Jan/2027:12:00:00.000] in~ api/a 1/0/-1/6/+25 404 27 - - ---- 1/1/0/0/0 0/0 {api|a b} "GET /a?b=c HTTP/1.1"
            caddy-json     ¦ 250  ¦ {"ts":1.80001440025E9,"request":{"remote_ip":"10.0.0.1","method":"GET","uri":"/a?b=c","headers":{"X-Forwarded-For":["203.0.113.7"]}},"duration":0.25,"status":404}
            traefik-json   ¦ 25   ¦ {"ClientHost":"203.0.113.7","StartUTC":"2027-01-15T12:00:00Z","RequestMethod":"GET","RequestPath":"/a?b=c","DownstreamStatus":404,"Duration":25000000}
            envoy-json     ¦ 25   ¦ {"start_time":"2027-01-15T12:00:00.000Z","method":"GET","path":"/a?b=c","response_code":404,"duration":25,"x_forwarded_for":null,"downstream_remote_address":"203.0.113.7:1"}
            cloudflare     ¦ 25   ¦ {"ClientIP":"203.0.113.7","ClientRequestMethod":"GET","ClientRequestURI":"/a?b=c","EdgeStartTimestamp":1800014400000000000,"EdgeEndTimestamp":1800014400025000000,"EdgeResponseStatus":404}
            nginx-json     ¦ 25   ¦ {"msec":"1800014400.025","remote_addr":"203.0.113.7","request_method":"GET","uri":"/a","args":"b=c","status":"404","request_time":"0.025"}
            spring-cloud-gateway ¦ 0 ¦ 203.0.113.7 - - @ "GET /a?b=c HTTP/1.1" 404 12 25
            spring-cloud-gateway ¦ 25 ¦ /203.0.113.7:4711 - - @ "GET /a?b=c HTTP/1.1" 404 - 25 ms
            api-gateway    ¦ 0    ¦ 203.0.113.7 - - @ "GET /a?b=c HTTP/1.1" 404 12 0b5c1a52-7a3e-4d0c-9f4e-3c2b1a0d9e8f
            api-gateway    ¦ 0    ¦ 203.0.113.7 - - @ "GET GET /a?b=c HTTP/1.1" 404 12 Ab3dEfGhIjKlMnO=
            api-gateway-json ¦ 0  ¦ {"requestId":"r","ip":"203.0.113.7","requestTime":"15/Jan/2027:12:00:00 +0000","httpMethod":"GET","routeKey":"GET /a?b=c","status":"404"}
            kong-json      ¦ 25   ¦ {"client_ip":"203.0.113.7","started_at":1800014400000,"request":{"method":"GET","uri":"/a?b=c","headers":{}},"response":{"status":404},"latencies":{"request":25}}
            google-load-balancer ¦ 25 ¦ {"timestamp":"2027-01-15T12:00:00.000000Z","httpRequest":{"remoteIp":"203.0.113.7","requestMethod":"GET","requestUrl":"https://api/a?b=c","status":404,"latency":"0.025s"}}
            nginx-json     ¦ 0    ¦ {"time":"0.004","timestamp":"2027-01-15T12:00:00Z","remote_addr":"203.0.113.7","request":"GET /a?b=c HTTP/1.1","method":"oauth","path":"b-7","status":404}
            sluice         ¦ 25   ¦ {"time":"2027-01-15T12:00:00Z","method":"GET","path":"/a?b=c","address":"203.0.113.7","status":404,"duration_ms":25.0}
            """)
    void everyFormatGivesTheSameRequest(String format, long millis, String line) {
        assertIsTheRequest(parser().parse(line.replace(" @ ", " " + TIME + " ")), format, millis);
        assertIsTheRequest(parser(format).parse(line.replace(" @ ", " " + TIME + " ")), format, millis);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '¦', quoteCharacter = '`', textBlock = """
            `2027-01-15T12:00:01.5Z stdout F `                    ¦ CRI
            `Jan  5 13:00:00 web nginx[12]: `                     ¦ syslog
            `2027-01-15T13:00:00.5+01:00 10.0.0.1 nginx: `        ¦ syslog
            `<190>1 2027-01-15T12:00:01Z web nginx - - [a b="]"] ` ¦
            `<190>1 2027-01-15T12:00:01Z web nginx - - [a b="c"] ` ¦ syslog
            `[pod/web-1/nginx] 2027-01-15T12:00:01.5Z `           ¦ kubectl's --prefix and --timestamps
            `web-1  | `                                           ¦ Compose
            `2027-01-15T12:00:01.5Z  INFO 7 --- [gw] [nio-2] reactor.netty.http.server.AccessLog      : ` ¦ Spring Boot's log
            `shop web-1 nginx `                                   ¦ stern
            `logs/access.log.1:`                                  ¦ grep
            `198.51.100.1 `                                       ¦
            """)
    void aWrapperIsNeverTakenForTheClient(String prefix, String wrapper) {
        Line line = parser().parse(prefix + COMBINED);

        if (wrapper == null) {
            assertThat(line).isEqualTo(Line.Other.UNKNOWN);
        } else {
            assertIsTheRequest(line, "combined, wrapped by " + wrapper, 0);
        }
    }

    @Test
    void dockersJsonHoldsALine() {
        String line = JsonMapper.shared().writeValueAsString(Map.of("log", COMBINED + "\n", "stream", "stdout"));

        assertIsTheRequest(parser().parse(line), "combined, wrapped by Docker's json-file", 0);
    }

    @Test
    void aW3cLogDescribesItselfAndMayChangeItsMind() {
        LineParser parser = parser();

        parser.parse(
                "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) sc-status sc-win32-status time-taken");
        Line iis = parser.parse("2027-01-15 12:00:02 10.1.2.3 GET /a b=c 203.0.113.7 an+agent 404 2 2500");
        parser.parse(
                "#Fields: date time x-edge-location c-ip cs-method cs-uri-stem sc-status cs(User-Agent) cs-uri-query time-taken x-forwarded-for");
        Line cloudFront = parser.parse(
                "2027-01-15\t12:00:02\tFRA1\t203.0.113.7\tGET\t/a\t404\tan%20agent\tb=c\t2.500\t198.51.100.1");

        assertThat(List.of(iis, cloudFront)).allSatisfy(line -> {
            assertIsTheRequest(line, "w3c", 2500);
            assertThat(((Entry) line).userAgent()).isEqualTo("an agent");
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '¦', quoteCharacter = '`', textBlock = """
            0  ¦ $host $remote_addr [$time_local] $status "$request" $rest                  ¦ api 203.0.113.7 @ 404 "GET /a?b=c HTTP/1.1" and more
            25 ¦ $msec|$remote_addr|$http_x_real_ip|$request|$status|$http_user_agent|$request_time ¦ 1800014400.025|10.0.0.1|203.0.113.7|GET /a?b=c HTTP/1.1|404|an agent|0.025
            0  ¦ $http_x_forwarded_for $remote_addr $time_iso8601 $request_method $scheme://$host$uri$is_args$args $status ¦ 192.0.2.1, 203.0.113.7 10.0.0.1 2027-01-15T12:00:00Z GET https://api/a?b=c 404
            0  ¦ log_format mine '$remote_addr [$time_local] ' '"$request" $status';        ¦ 203.0.113.7 @ "GET /a?b=c HTTP/1.1" 404
            0  ¦ log_format j escape=json '{"a":"$remote_addr","t":"$time_local","r":"$request","s":$status}'; ¦ {"a":"203.0.113.7","t":"15/Jan/2027:12:00:00 +0000","r":"GET /a?b=c HTTP/1.1","s":404}
            25 ¦ %v %{X-Forwarded-For}i %h %t "%r" %>s %D                                   ¦ api 203.0.113.7 10.0.0.1 @ "GET /a?b=c HTTP/1.1" 404 25000
            25 ¦ LogFormat "%a\\t%{%Y-%m-%d %T}t.%{msec_frac}t\\t\\"%m %U%q\\" %s %{ms}T" mine ¦ 203.0.113.7\t2027-01-15 12:00:00.000\t"GET /a?b=c" 404 25
            """)
    void aServersOwnDescriptionReadsItsLines(long millis, String description, String line) {
        assertIsTheRequest(parser(description).parse(line.replace(" @ ", " " + TIME + " ")), "custom", millis);
    }

    @Test
    void fieldsDescribeJsonWhollyOrInPart() {
        assertIsTheRequest(
                parser(
                                List.of(),
                                "client=source.ip",
                                "start-time=@ts",
                                "request=http.line",
                                "status=http.code",
                                "duration-us=took")
                        .parse(
                                "{\"source.ip\":\"203.0.113.7\",\"@ts\":1800014400000,\"http\":{\"line\":\"GET /a?b=c\",\"code\":404},\"took\":25000}"),
                "custom JSON",
                25);
        assertIsTheRequest(
                parser(List.of(), "client=visitor")
                        .parse(
                                "{\"visitor\":\"203.0.113.7\",\"remote_addr\":\"10.0.0.1\",\"time\":1800014400,\"request\":\"GET /a?b=c\",\"status\":404}"),
                "nginx-json",
                0);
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
        Entry entry = (Entry) parser().parse(host + " - - " + TIME + " \"" + request + "\" 400 0");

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
                "10.0.0.1 - 203.0.113.7 " + TIME + " \"GET /\" 200 0",
                "api.example.com 203.0.113.7 - " + TIME + " \"GET /\" 200 0",
                "203.0.113.7 - - " + TIME + " \"api.example.com\" \"GET /\" 200 0",
                COMBINED + " 0.003 \"198.51.100.1\"",
                "{\"time\":",
                "{\"time\":[],\"address\":{}}",
                "2027/01/15 12:00:00 [error] 12#12: open() failed",
                "[2027-01-15T12:00:00.000Z] \"GET / HTTP/1.1\" 200 - 0 1 2 3 \"-\" \"curl\" \"id\" \"api\" \"-\""
            })
    void aLineThatFitsNoFormatOrHasNoClientIsNoRequest(String line) {
        assertThat(parser().parse(line)).isNotInstanceOf(Entry.class);
    }

    @Test
    void noDamageMakesItThrow() {
        Random random = new Random(8);
        LineParser parser = parser();
        List<String> lines = List.of(
                COMBINED.replace("/a", "/a%2e/b;c") + " 9 2.5 [a] [] b 1 2 3 id",
                "web | [2027-01-15T12:00:00.000Z] \"GET / HTTP/1.1\" 200 - 0 1 2 3 \"203.0.113.7\" \"c\" \"i\" \"a\" \"-\"",
                "2027-01-15T12:00:00.025000Z a 203.0.113.7:1 b 0.1 0.2 0.3 200 200 9 1 \"GET https://a:443/ HTTP/2.0\" \"c\" - -",
                "{\"time\":\"2027-01-15T12:00:00Z\",\"address\":\"203.0.113.7\",\"method\":\"GET\",\"path\":\"/\",\"tenant\":\"a\",\"status\":200,\"duration_ms\":1e3}");
        int read = 0;
        for (int i = 0; i < 20_000; i++) {
            StringBuilder line = new StringBuilder(lines.get(random.nextInt(lines.size())));
            for (int damage = 0; damage < 2; damage++) {
                int at = random.nextInt(line.length());
                line.replace(
                        at, at + random.nextInt(4), String.valueOf("\"\\[] .:-%e9\uFFFD".charAt(random.nextInt(12))));
            }
            if (parser.parse(line.toString()) instanceof Entry entry) {
                assertThat(new RequestPath(entry.path()).readings()).isNotEmpty();
                read++;
            }
        }
        assertThat(read).isPositive();
    }

    private static void assertIsTheRequest(Line line, String format, long millis) {
        assertThat(line).isInstanceOf(Entry.class);
        assertThat((Entry) line)
                .extracting(
                        entry -> entry.format().name(),
                        Entry::time,
                        Entry::client,
                        Entry::method,
                        Entry::target,
                        Entry::status,
                        Entry::durationMicros)
                .containsExactly(format, NOON, "203.0.113.7", "GET", "/a?b=c", 404, millis * 1000);
    }

    private static LineParser parser(String... formats) {
        return parser(List.of(formats));
    }

    private static LineParser parser(List<String> formats, String... fields) {
        Clients clients = new Clients(64, new AddressRanges(List.of(Addresses.range("10.0.0.0/8"))));
        return new LineParser(Formats.of(formats, List.of(fields)), new EntryReader(clients, true));
    }
}
