package dev.sluice.internal.policy;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.policy.load.InlineLimit;
import dev.sluice.internal.policy.load.Policies;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.TestRequest;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CoverageTest {

    @ParameterizedTest
    @ValueSource(
            strings = {
                "POST /login",
                "POST /login/",
                "POST //login",
                "POST /a/../login",
                "POST /a/%2e%2e/login",
                "POST /%6cogin",
                "POST /login;x=1",
                "POST /LOGIN",
                "POST /./login",
                "POST /../../login",
                "POST /a/..;/login",
                "POST /%2flogin",
                "POST /a%2F..%2Flogin",
                "POST /a%5C..%5Clogin",
                "POST /login%20",
                "POST /login%3Bx",
                "POST /login/.",
                "post /login",
                "POST /login.json",
                "POST /LOGIN.XML/",
                "POST /login%2Ejson",
                "POST /login.json;x=1"
            })
    void everySpellingOfAnEndpointIsCovered(String request) {
        assertThat(covers("match: POST /login", request)).isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        match: POST /login              | GET /login                  | false
        match: POST /login              | POST /logins                | false
        match: POST /login              | POST /login.json/more       | false
        match: POST /login              | POST /login.v2.json         | false
        match: /                        | GET /.env                   | false
        match: "/p/{id:[0-9]+}"         | GET /p/7.json               | true
        match: POST /login              | POST /login/more            | false
        match: POST /login              | POST /login%                | false
        match: POST /Login/             | POST /login                 | true
        match: GET /a                   | HEAD /a                     | true
        match: HEAD /a                  | GET /a                      | false
        match: /                        | GET /                       | true
        match: /                        | GET //                      | true
        match: /                        | GET /a                      | false
        match: /*                       | GET /                       | true
        match: /**                      | GET /                       | true
        match: /api/**                  | DELETE /api                 | true
        match: /api/**                  | GET /api/a/b/               | true
        match: /api/**                  | GET /api/../other           | true
        match: /**/export               | GET /a/b/export             | true
        match: /api/*/items             | GET /api/v1/items           | true
        match: /api/*/items             | GET /api/v1/v2/items        | false
        match: /files/*.CSV             | GET /files/a.csv            | true
        match: "/p/{id}/exports"        | GET /p/group%2Frepo/exports | true
        match: "/p/{id:[0-9]+}"         | GET /p/abc                  | false
        match: "/p/{*rest}"             | GET /p/a/b                  | true
        match: /café                    | GET /caf%C3%A9              | true
        match: /caf%C3%A9               | GET /CAF%C3%89              | true
        match: "/s/{term}"               | GET /s/;a                   | true
        match: "/p/{id}/x"               | GET /p/a%5Cb%2Fx            | true
        match: /v1/models:list          | GET /v1/models%3Alist       | true
        match: [POST /a, GET /b]        | GET /b                      | true
        """)
    void matchesAsSpringsPatternsDo(String fields, String request, boolean covered) {
        assertThat(covers(fields, request)).isEqualTo(covered);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "GET /health",
                "HEAD /health",
                "GET /static/a.png",
                "GET /static/my%20file.png",
                "GET /static/dir/",
                "GET /static/.well-known"
            })
    void aPlainlySpeltExceptionIsFree(String request) {
        assertThat(covers("except: [GET /health, /static/**]", request)).isFalse();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "POST /health",
                "get /health",
                "GET /HEALTH",
                "GET /health;x",
                "GET /%68ealth",
                "GET /users/../health",
                "GET //health",
                "GET /static/../users",
                "GET /static/%2e%2e/users",
                "GET /static/..;/users",
                "GET /static/..%2Fusers",
                "GET /static/..%5Cusers",
                "GET /static/%252e%252e/users",
                "GET /static/..%20/users",
                "GET /static/%zz"
            })
    void noSpellingEscapesThroughAnException(String request) {
        assertThat(covers("except: [GET /health, /static/**]", request)).isTrue();
    }

    @ParameterizedTest
    @CsvSource({
        "/a/;/../b, true",
        "/a/%20/../b, true",
        "/a/..;/../b, true",
        "/a/x%5Cy%2F../b, true",
        "/a/%2e%2e/../b, true",
        "/a/../b, false",
        "/a//%2e%2E/b, false",
        "/a%2Fb;c, false",
        "/my%20files/../b, false",
        "/a/..b, false"
    })
    void dotSegmentsBesideOtherOdditiesHaveTooManyReadings(String path, boolean unclear) {
        assertThat(new RequestPath(path).isUnclear()).isEqualTo(unclear);
    }

    @Test
    void exemptsAddressesAndPlans() {
        Coverage coverage = Policies.valid("""
                ip: {edge: {limit: 1/s, exempt: [10.0.0.0/8, "2001:db8::1", plan:pro]}}
                plans: {anonymous: reject, pro: unlimited}
                """).platform().ip().all().get(0).coverage();
        TestRequest request = TestRequest.of("GET /");

        assertThat(coverage.covers(request, Caller.ANONYMOUS)).isTrue();
        assertThat(coverage.covers(request.from("10.1.1.1"), Caller.ANONYMOUS)).isFalse();
        assertThat(coverage.covers(request.from("2001:db8::1"), Caller.ANONYMOUS))
                .isFalse();
        assertThat(coverage.covers(request.from("2001:db8::2"), Caller.ANONYMOUS))
                .isTrue();
        assertThat(coverage.covers(request, Caller.ofKey("acme", "pro", "ci"))).isFalse();
    }

    @Property(seed = "1", tries = 200)
    void theIndexFindsJustWhatTryingEveryLimitWould(@ForAll long seed) {
        Random random = new Random(seed);
        List<Limit> limits = Stream.generate(() ->
                        randomPath(random, "a", "B", "c.d", "*", "a*", "*b") + (random.nextBoolean() ? "/**" : ""))
                .limit(8)
                .map(pattern -> Policies.limit("limit: 1/s, match: \"" + pattern + "\""))
                .toList();
        LimitIndex index = new LimitIndex(limits);

        for (int i = 0; i < 30; i++) {
            TestRequest request = TestRequest.of(
                    "GET " + randomPath(random, "a", "b", "A", "ab", "c.d", "..", "", "%61", "a%2Fb", "*"));
            assertThat(index.covering(request, Caller.ANONYMOUS))
                    .isEqualTo(limits.stream()
                            .filter(limit -> limit.coverage().covers(request, Caller.ANONYMOUS))
                            .toList());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"{n:(csv|pdf)}", "{n:(?<kind>[c(]sv|pdf){1}}", "{n:(c|p)(sv|df)}{rest}"})
    void aVariableMayHaveGroups(String segment) {
        Limit limit = Policies.limit("limit: 1/s, by: 'path:n', match: 'GET /f/" + segment + "'");
        assertThat(limit.covers(TestRequest.of("GET /f/csv"), Caller.ANONYMOUS)).isTrue();
        assertThat(limit.covers(TestRequest.of("GET /f/txt"), Caller.ANONYMOUS)).isFalse();
        assertThat(limit.coverage().pathVariable("n", TestRequest.of("GET /f/pdf")))
                .containsOnly("pdf");
    }

    @ParameterizedTest
    @ValueSource(strings = {"{n}-*-*.csv", "{n:(a|-)+x}", "{n:((a-)+)+x}"})
    void aPathThatIsTooLongToMatchIsChargedAndNeverFreed(String segment) {
        String request = "GET /f/" + "a-".repeat(8000);
        assertThat(covers("match: '/f/" + segment + "'", request)).isTrue();
        assertThat(covers("except: '/f/" + segment + "'", request)).isTrue();
        Limit limit = Policies.limit("limit: 1/s, by: 'path:n', match: '/f/" + segment + "'");
        assertThatThrownBy(() -> Charge.of(limit, TestRequest.of(request), Caller.ANONYMOUS))
                .isInstanceOf(UncountableRequestException.class);
    }

    private static String randomPath(Random random, String... segments) {
        return random.ints(1 + random.nextInt(3), 0, segments.length)
                .mapToObj(i -> "/" + segments[i])
                .collect(joining());
    }

    private static boolean covers(String fields, String request) {
        LimitIndex index = new LimitIndex(List.of(Policies.limit("limit: 1/s, " + fields)));
        return !index.covering(TestRequest.of(request), Caller.ANONYMOUS).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
    IP       | /a         | true
    KEY      | OPTIONS /a | false
    ENDPOINT | /a         | false
    ENDPOINT | OPTIONS /a | true
    """)
    void aPreflightMeetsTheIpLayerAndEndpointsThatNameItsMethod(Layer layer, String match, boolean covered) {
        Limit limit = new InlineLimit(layer, Map.of("limit", "1/s", "match", match), "test").on("route", "limit", null);
        TestRequest preflight = TestRequest.of("OPTIONS /a")
                .with("header:origin", "https://app.example")
                .with("header:access-control-request-method", "PUT");

        assertThat(limit.covers(preflight, Caller.ANONYMOUS)).isEqualTo(covered);
        assertThat(limit.covers(preflight.with("header:cookie", "a=b"), Caller.ANONYMOUS))
                .as("with credentials it is none")
                .isTrue();
    }
}
