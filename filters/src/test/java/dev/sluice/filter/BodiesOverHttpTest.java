package dev.sluice.filter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Client.Reply;
import dev.sluice.testing.Upstream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

@Tag("slow")
class BodiesOverHttpTest {

    private static final String JSON = "application/json";
    private static final String MULTIPART = "multipart/form-data; boundary=x";
    private static final String FORM = "application/x-www-form-urlencoded";

    @Configuration(proxyBeanMethods = false)
    static class BodyPredicate {
        @Bean
        RouteLocator readFirst(
                RouteLocatorBuilder builder, Environment environment, KeyRateLimitGatewayFilterFactory key) {
            return builder.routes()
                    .route(
                            "read",
                            route -> route.path("/read")
                                    .and()
                                    .readBody(String.class, body -> true)
                                    .filters(filters -> filters.filter(key.apply(
                                            limit -> limit.limit("1/d").with("by", "body:username"))))
                                    .uri(environment.getRequiredProperty("upstream")))
                    .build();
        }
    }

    @AutoClose
    static final TestGateway gateway = new TestGateway()
            .set("sluice.body.timeout=700ms")
            .with(BodyPredicate.class)
            .route(
                    "login",
                    "IpRateLimit=100000/d, {name: KeyRateLimit, args: {name: account, limit: 1/d, by: 'body:username', match: POST /login}}")
            .route("nested", "{name: KeyRateLimit, args: {limit: 1/d, by: 'body:user.email'}}")
            .route(
                    "retry",
                    "'Retry=2,SERVICE_UNAVAILABLE,POST', {name: KeyRateLimit, args: {limit: 9/d, by: 'body:username'}}")
            .route("shadow", "{name: KeyRateLimit, args: {limit: 1/d, by: 'body:username', mode: shadow}}")
            .start();

    private final Client client = gateway.client();
    private final Upstream upstream = gateway.upstream();

    @BeforeEach
    void echoBodies() {
        upstream.reset();
        upstream.answer((request, response) ->
                response.sendByteArray(request.receive().aggregate().asByteArray()));
    }

    @Test
    void anAccountHasOneCounterInEverySpelling() {
        String body = " {\"password\" : \"é\",\n\"username\":\"Ana@Example.com\"} ";
        assertThat(client.post("/login", JSON, body).body())
                .as("what the upstream got")
                .isEqualTo(body);

        assertThat(Stream.of(
                        client.post("/login", JSON, "{\"username\": \" ana@example.com \"}"),
                        client.post(
                                "/login",
                                "application/vnd.api+json; charset=UTF-8",
                                "{\"Username\": \"ana@example.com\"}"),
                        client.post("/login", JSON, "{\"u\\u017Fername\": \"\\uFF21n\\u200Ba@example.com\\u00A0\"}"),
                        client.post(
                                "/login",
                                JSON,
                                "{\"a\": {\"username\": \"x\"}, \"username\": \"ana@example.com\", \"USERNAME\": \"ANA@example.com\"}"),
                        client.post("/login", FORM, "password=100%&%55sername=+Ana%40example.com")))
                .allMatch(reply -> reply.status() == 429);
        assertThat(client.post("/login", FORM, "username=bo").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        "Stra\\u00DFe" | "STRASSE"
        "Jos\\u00E9"   | "Jose\\u0301"
        4711           | "4711"
        47.120e2       | 4712
        """)
    void theseAreOneAccount(String first, String second) {
        assertThat(Stream.of(first, second))
                .map(name -> client.post("/login", JSON, "{\"username\": " + name + "}")
                        .status())
                .containsExactly(200, 429);
    }

    @Test
    void aLoginHasOneCounterHoweverABrowserSendsIt() {
        String multipart = multipart(
                "name=\"photo\"; filename=\"a;b.png\"~Content-Type: image/png~~PNG~--x~Content-Disposition: form-data; name=\"username\"~~Zoë");
        assertThat(client.post("/login", MULTIPART, multipart).body()).isEqualTo(multipart);

        assertThat(Stream.of(
                        client.post(
                                "/login",
                                "multipart/form-data; boundary=\"x\"",
                                multipart("name=Username~Content-Type: text/plain; charset=utf-8~~ZOË")),
                        client.post("/login", "text/plain;charset=UTF-8", "{\"username\": \"Zoë\"}"),
                        client.post("/login", FORM + "; charset=windows-1252", "username=Zo%EB"),
                        client.post("/login", FORM + "; charset=koi8-r", "username=Zo%C3%AB")))
                .allMatch(reply -> reply.status() == 429);
        assertThat(client.post("/login", FORM + "; charset=Shift_JIS", "username=%95%5C")
                        .status())
                .isEqualTo(200);
        assertThat(client.post("/login", JSON, "{\"username\": \"表\"}").status())
                .isEqualTo(429);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "name=\"username\"; filename=\"a\"~~a",
                "name=\"username[]\"~~a",
                "name=\"other\"; name=\"username\"~~a",
                "name=\"username\"; name*=UTF-8''other~~a",
                "name=\"username\"~Content-Disposition: form-data; name=\"other\"~~a",
                "name=\"username\"~Content-Transfer-Encoding: quoted-printable~~=61",
                "name=\"username\"~Content-Type: text/plain; charset=utf-16~~a",
                "name=\"username\"~~a~--x~Content-Disposition: form-data; name=\"%75sername\"~~b",
                "name=\"username\"~~a~--x~Content-Disposition: form-data; name=\"other\"~~c\n--x\nContent-Disposition: form-data; name=\"username\"\n\nb",
                "name=\"username\"~~a~--x--~--x~Content-Disposition: form-data; name=\"username\"~~b",
                "name=\"username\"~"
            })
    void aMultipartFormThatServersWouldReadInDifferentWaysIsRefused(String parts) {
        assertThat(client.post("/login", MULTIPART, multipart(parts)).status()).isEqualTo(400);
        assertThat(upstream.seen()).isEmpty();
    }

    @Test
    void aDottedPathReachesIntoJsonAndForms() {
        assertThat(client.post("/nested", JSON, "{\"email\": \"x\", \"user\": {\"email\": \"ana\"}}")
                        .status())
                .isEqualTo(200);
        assertThat(client.post("/nested", FORM, "user%5Bemail%5D=ana").status()).isEqualTo(429);
        assertThat(client.post("/nested", FORM, "user.email=ana").status()).isEqualTo(429);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        /login            | json | {}                                      | 400
        /login            | json | ''                                      | 400
        /login            | json | {"username": null}                      | 400
        /login            | json | {"username": " "}                       | 400
        /login            | json | {"username": ["a"]}                     | 400
        /login            | json | {"username": {"$ne": 1}}                | 400
        /login            | json | {"username": 1e999999999}               | 400
        /login            | json | {"username": "a", "Username": "b"}      | 400
        /login            | json | {"username": "a"} {"username": "b"}     | 400
        /login            | json | [{"username": "a"}]                     | 400
        /login            | json | {"username": "a"                        | 400
        /login?Username=a | json | {"username": "a"}                       | 400
        /login            | form | username=a&username=b                   | 400
        /login            | form | username=a&username[]=b                 | 400
        /login            | form | x=1;username=a&username=b               | 400
        /login            | form | username=%zz                            | 400
        /login            | form | {"username": "a", "x": "&username=b&"}  | 400
        /login            | multipart/form-data; boundary=x  | --x--             | 400
        /login            | text/plain                       | username=a        | 415
        /login            | application/xml                  | <username/>       | 415
        /login            | application/x-www-form-urlencoded; charset=iso-2022-jp | username=a | 415
        /login            | application/x-www-form-urlencoded; charset=ibm037      | username=a | 415
        /login            | application/json; charset=utf-16 | {"username": "a"} | 415
        /login            | application/json; charset=none   | {"username": "a"} | 415
        /login            | nonsense                         | {"username": "a"} | 415
        """)
    void aBodyThatCannotBeCountedGetsNoFreePass(String path, String type, String body, int status) {
        Reply reply = client.post(path, Map.of("json", JSON, "form", FORM).getOrDefault(type, type), body);

        assertThat(reply.status()).isEqualTo(status);
        assertThat(reply.json().get("detail").asString()).isNotBlank();
        assertThat(reply.header("RateLimit")).as("it spends the IP limit").contains("login-ip-1");
        assertThat(upstream.seen()).isEmpty();
    }

    @Test
    void aValueTooLongToNormaliseIsRefusedAndSuchANameIsIgnored() {
        String accents = "a" + "\u0301".repeat(8000) + "\u0316".repeat(8000);

        assertThat(client.post("/login", FORM, "username=" + accents)
                        .json()
                        .get("detail")
                        .asString())
                .contains("longer than 320");
        assertThat(client.post("/login", FORM, accents + "=1&username=accents").status())
                .isEqualTo(200);
    }

    @Test
    void aCompressedBodyIsRefused() {
        assertThat(client.with("Content-Encoding: gzip")
                        .post("/login", JSON, "{\"username\": \"a\"}")
                        .status())
                .isEqualTo(415);
    }

    @Test
    void aBodyMayBeSixtyFourKibibytes() {
        String largest = "username=large&x=" + "x".repeat(65_536 - 17);

        assertThat(chunked("/login", largest).body()).isEqualTo(largest);
        assertThat(chunked("/login", largest + "x").status()).isEqualTo(413);
        assertThat(chunked("/login", largest.repeat(20)).status()).isEqualTo(413);
        assertThat(client.post("/login", FORM, largest + "x").status()).isEqualTo(413);
    }

    @Test
    void aStalledBodyIsRefusedAndAnAbandonedOneForgotten() throws IOException {
        String half = "POST /login HTTP/1.1\nHost: x\nContent-Type: " + FORM + "\nContent-Length: 99\n\nusername=a";
        client.open(half).close();
        try (Socket socket = client.open(half)) {
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 408");
        }
        assertThat(upstream.seen()).isEmpty();
    }

    @Test
    void aBodyIsLeftAloneWhereNoLimitNeedsIt() {
        String body = "x".repeat(200_000);

        assertThat(client.post("/login/other", "text/plain", body).body()).isEqualTo(body);
    }

    @Test
    void anAccountsLimitShowsOnlyInItsRefusal() {
        assertThat(client.post("/login", FORM, "username=shy").header("RateLimit"))
                .doesNotContain("account");
        assertThat(client.post("/login", FORM, "username=shy").header("RateLimit"))
                .contains("\"account\";r=0");
    }

    @Test
    void aRetryAndABodyPredicateBothKeepTheBody() {
        assertThat(client.post("/read", FORM, "username=r").body()).isEqualTo("username=r");
        assertThat(client.post("/read", FORM, "username=r").status()).isEqualTo(429);

        upstream.answer((request, response) -> response.status(upstream.seen().size() < 3 ? 503 : 200)
                .sendByteArray(request.receive().aggregate().asByteArray()));
        assertThat(client.post("/retry", FORM, "username=r").body()).isEqualTo("username=r");
        assertThat(upstream.seen()).hasSize(3);
    }

    @Test
    void aShadowLimitLetsEveryBodyThroughWhole() throws Exception {
        String large = IntStream.range(0, 200_000).mapToObj(Integer::toString).collect(joining("&"));
        assertThat(chunked("/shadow", large).body()).isEqualTo(large);
        assertThat(client.post("/shadow", JSON, "not json").body()).isEqualTo("not json");

        try (Socket slow = client.open("POST /shadow HTTP/1.1\nHost: x\nConnection: close\nContent-Type: " + FORM
                + "\nContent-Length: 10\n\nuser")) {
            await().until(() -> upstream.seen().size() == 3);
            slow.getOutputStream().write("name=a".getBytes(UTF_8));
            assertThat(new String(slow.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 200")
                    .endsWith("username=a");
        }
    }

    private Reply chunked(String path, String form) {
        BodyPublisher unknownLength =
                BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(form.getBytes(UTF_8)));
        return client.with("Content-Type: " + FORM)
                .sendAsync("POST " + path, unknownLength)
                .join();
    }

    /** A tilde stands for a line's end. */
    private static String multipart(String parts) {
        return ("--x~Content-Disposition: form-data; " + parts + "~--x--~").replace("~", "\r\n");
    }
}
