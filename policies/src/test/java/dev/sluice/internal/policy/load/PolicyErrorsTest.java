package dev.sluice.internal.policy.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Tenant;
import java.time.Instant;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PolicyErrorsTest {

    private static final String PLATFORM = """
            ip: {edge: 200/s}
            plans:
              anonymous: {hourly: 60/h}
              pro: {hourly: 100/h, shared: {limit: 10/s, by: global}}
            """;
    private static final String HASH = Digests.ofKey("secret");

    @Test
    void aTenantHasOnlySoManyLimitsAndPatterns() {
        IntFunction<String> tenant = limits -> IntStream.range(0, limits)
                .mapToObj(i -> "own" + i + ": 9/s")
                .collect(Collectors.joining(", ", "{tenant: x, plan: pro, limits: {", "}}"));
        assertThat(Policies.load(PLATFORM, tenant.apply(100)).errors()).isEmpty();
        assertThat(Policies.load(PLATFORM, tenant.apply(101)).errors())
                .singleElement()
                .asString()
                .contains("limits: expected at most 100 limits, found 101");
        assertThat(Policies.load(
                                PLATFORM,
                                "{tenant: x, plan: pro, limits: {own: {limit: 1/s, match: [" + "/a, ".repeat(501)
                                        + "]}}}")
                        .errors())
                .singleElement()
                .asString()
                .contains("match: expected at most 500 entries");
    }

    @Test
    void reportsEveryErrorAtOnceWithFileLineAndField() {
        assertThat(Policies.problems("""
                ip:
                  edge:
                    limt: 200/s
                plans:
                  anonymous:
                    hourly: 1.000/h
                  pro:
                    hourly: {limit: 5/h, algorithm: fixed-window, burst: 9}
                    hourly: 6/h
                endpoints:
                  login: 5/m
                """, """
                tenant: acme
                plan: por
                """))
                .containsExactly(
                        "a.yaml:2: error: plan: \"por\": unknown plan; did you mean \"pro\"?",
                        "platform.yaml:3: error: ip.edge.limt: unknown field; did you mean \"limit\"?",
                        "platform.yaml:6: error: plans.anonymous.hourly: \"1.000/h\": 1.000 is ambiguous: it has a thousands "
                                + "separator in some countries and a decimal one in others; write 1000, or another whole number",
                        "platform.yaml:8: error: plans.pro.hourly.burst: only a token-bucket has this field, and this limit is a fixed-window",
                        "platform.yaml:9: error: plans.pro.hourly: duplicate field; it is also on line 8",
                        "platform.yaml:11: error: endpoints.login: missing field \"match\"; expected an endpoint such as POST /login");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        {limit: 5/m, algorithm: token-buckt}     | did you mean "token-bucket"
        {limit: 5/month, burst: 2}               | the default for /month
        {limit: 5/m, burst: 0}                   | at least 1
        {limit: 5/m, burst: }                    | found nothing
        {limit: [5/m]}                           | found a list
        {burst: 5}                               | missing field "limit"
        {limit:5/m}                              | space after the colon
        {limit: 1,000/h}                         | without commas
        {limit: 5/m, by: tennant}                | did you mean "tenant"
        {limit: 5/m, by: header}                 | expected header:NAME
        {limit: 5/m, by: "ip:x"}                 | expected just ip
        {limit: 5/m, by: []}                     | found nothing
        {limit: 5/m, by: "path:id", match: /a}   | expected {id} in this limit's match
        {limit: 5/m, exempt: 10.0.0.0/33}        | CIDR range
        {limit: 5/m, exempt: plan:gold}          | unknown plan
        {limit: 5/m, on-store-failure: close}    | did you mean "closed"
        {limit: 5/m, match: []}                  | found nothing
        {limit: 5/m, match: login}               | starts with a slash
        {limit: 5/m, match: PSOT /login}         | did you mean "POST"
        {limit: 5/m, match: "GET /a, GET /b"}    | several as a list
        {limit: 5/m, match: "/a?b=c"}            | not the query
        {limit: 5/m, match: "/users/:id"}        | as {name}
        {limit: 5/m, match: /api/.*}             | not a regular expression
        {limit: 5/m, match: "/users/<id>"}       | as {name}
        {limit: 5/m, match: "/users/{id:int}"}   | has no type
        `{limit: 5/m, match: "/(a|b)"}`          | not a regular expression
        {limit: 5/m, match: /api**}              | not a regular expression
        {limit: 5/m, by: "query:a query:b"}      | as a list
        {limit: unlimited, burst: 5}             | is unlimited
        {limit: 5/m, queue: 5}                   | only a leaky-bucket has this field
        {limit: 5/m, slots: 5}                   | only a sliding-window has this field
        {limit: 5/m, algorithm: sliding-window, slots: 1001} | at most 1000
        {limit: 10001/h, algorithm: sliding-log} | use sliding-window
        {limit: 5/m, algorithm: in-flight}       | expected one of token-bucket
        {in-flight: 2, limit: 5/m}               | an in-flight limit has no limit
        {in-flight: 2, cost: 2}                  | an in-flight limit has no cost
        {inflight: 2}                            | did you mean "in-flight"
        {in-flight: 10001}                       | at most 10000
        {limit: 5/m, cost: 6}                    | a charge of 6 can never fit
        {limit: 5/m, cost: {POST: 6}}            | a charge of 6 can never fit
        {limit: 5/m, cost: duration-ms, reserve: 6} | a charge of 6 can never fit
        {limit: 5/m, cost: {PSOT: 2}}            | did you mean "POST"
        {limit: 5/m, cost: request-byte}         | did you mean "request-bytes"
        {limit: 5/m, cost: response-header}      | response-header:NAME
        {limit: 5/m, cost: -1}                   | whole number
        {limit: 5/m, reserve: 2}                 | only a cost that is known afterwards
        {limit: 500MB/h}                         | add cost: request-bytes
        {limit: 91TB/d, cost: request-bytes}     | 90TB
        {limit: 5/m, refund-on: success}         | a class such as 5xx
        {limit: 5/s, algorithm: leaky-bucket, refund-on: 5xx} | no refunds
        {limit: 5/m, block-for: 30}              | unit of time
        {limit: 5/m, block-for: 15M}             | minute or month
        {limit: 5/m, mode: shaddow}              | did you mean "shadow"
        {limit: 5/m, by: "body:$.user"}          | dotted path
        {limit: 5/m, by: key, warn-at: 0.8}      | such as 80%
            {limit: 5/m, by: key, warn-at: [80%, 120%]} | 1% to 100%
            {limit: 5/m, by: key, warn-at: }         | found nothing
            {limit: 5/s, by: key, warn-at: 80%}      | a minute or more
            {limit: 5/m, warn-at: 80%}               | by key, team, tenant, user or global
            {in-flight: 5, mode: soft}               | only these can be soft
            {limit: 5/m, mode: soft, block-for: 1h}  | never refuses
            {limit: 5/m, cost: token}                | did you mean "tokens"
            {limit: 5/m, cost: "response-json:$.a"}  | dotted path
            {limit: 50 USD/month}                    | needs prices
            {limit: 50 dollars/month}                | 50 USD/month
            {limit: 200000 tokens/m}                 | cost: tokens
            {limit: $50/month}                       | 50 USD/month
            {limit: 5/m, when: big-*}                | such as {model: big-*}
            {limit: 5/m, when: {}}                   | found nothing
            {limit: 5/m, when: {model: }}            | found nothing
            {limit: 5/m, when: {model: []}}          | found nothing
            {limit: 5/m, when: {modle: a}}           | did you mean "model"
            {limit: 5/m, when: {header: a}}          | expected header:NAME
            {limit: 5/m, when: {model: *-mini}}      | needs quotes
            {limit: 5/m, match: /a//b}               | without //
        {limit: 5/m, match: '/{id:(a)\\1}'}       | refer to a group
        {limit: 5/m, match: /a/**/b}             | not a path pattern
        {limit: 5/m, match: "/a/{id:[}"}         | not a path pattern
        {limit: 5/m, match: POST /p/{id}/export} | quote the value
        {limit: 5/m, match: [GET /p/{id}]}       | quote the value
        """)
    void aMistakeInALimitIsNamed(String limit, String message) {
        LoadedPolicy loaded = Policies.load("ip:\n  edge: " + limit);

        assertThat(loaded.policy()).isNull();
        assertThat(loaded.problems())
                .map(Problem::toString)
                .allMatch(line -> line.startsWith("platform.yaml:2: error: "))
                .anyMatch(line -> line.contains(message));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        `# nothing`                                           | found an empty file
        [ip]                                                  | found a list
        {version: 2, ip: {a: 1/s}}                            | expected 1
        {endpoint: {a: 1/s}}                                  | did you mean "endpoints"
        {ip: 5/s}                                             | expected limits by name
        {ip: {limit: 5/s}}                                    | put it under a name
        {ip: {"a b": 5/s}}                                    | expected a name
        {ip: {a: 5/s, A: 6/s}}                                | duplicate name
        {ip: {a: 5/s}, plans: {anonymous: {a: 6/s}}}          | duplicate name; the ip limit on line 1
        {plans: {free: {a: 5/s}}}                             | missing plan "anonymous"
        {plans: {anonymous: reject, free: reject}}            | only the anonymous plan
        {plans: {anonymous: }}                                | check the indentation
        {plans: {anonymous: 5/s}}                             | expected limits by name
        {priorities: [por], plans: {anonymous: reject, pro: unlimited}}     | did you mean "pro"
        {priorities: [pro, PRO], plans: {anonymous: reject, pro: unlimited}} | duplicate plan
        {priorities: {pro: 1}, plans: {anonymous: reject, pro: unlimited}}  | expected a list of plans
        {time-zone: Berlin}                                   | did you mean "Europe/Berlin"
            {time-zone: Europe/Berlim}                            | did you mean "Europe/Berlin"
            {time-zone: PST}                                      | such as Europe/Berlin
            {tenant: acme}                                        | a file of its own
        {ip: *missing}                                        | undefined alias
        """)
    void aMistakeInThePlatformIsNamed(String platform, String message) {
        LoadedPolicy loaded = Policies.load(platform);

        assertThat(loaded.problems()).singleElement().asString().contains(message);
        assertThatThrownBy(loaded::orThrow).hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        {plan: pro}                                                        | missing field "tenant"
        {tenant: x}                                                        | missing field "plan"
        {tenant: x, plan: pro, billing-day: 32}                            | from 1 to 31
            {tenant: x, plan: pro, key: []}                                    | did you mean "keys"
        {tenant: x, plan: pro, keys: [{id: a}]}                            | missing field "sha256"
        {tenant: x, plan: pro, keys: [{id: a, sha256: HASH, expires: 01/03/2027}]}          | such as 2027-03-01
        {tenant: x, plan: pro, keys: [{id: a, sha256: HASH, expires: 2027-03-01T10:00:00}]} | with its zone
        {tenant: x, plan: pro, keys: [{id: a, sha256: HASH}, {id: b, sha256: HASH}]}        | duplicate key
        {tenant: x, plan: pro, keys: [{id: a, sha256: NOTHING}]}           | an empty line
        {tenant: x, plan: pro, limits: {edge: 999/s}}                      | counted by ip, which tenants share
        {tenant: x, plan: pro, limits: {shared: unlimited}}                | counted by global, which tenants share
        {tenant: x, plan: pro, limits: {hourly: {by: ip}}}                 | cannot change what a limit is counted by
        {tenant: x, plan: pro, limits: {extra: {burst: 5}}}                | missing field "limit"
        {ip: {a: 1/s}}                                                     | named platform.yaml
        `{tenant: x`                                                       | not valid YAML
        """)
    void aMistakeInATenantCostsThatTenantAlone(String tenant, String message) {
        LoadedPolicy loaded = Policies.load(
                PLATFORM,
                tenant.replace("HASH", HASH).replace("NOTHING", Digests.ofKey("")),
                "{tenant: good, plan: pro}");

        assertThat(loaded.problems())
                .singleElement()
                .asString()
                .startsWith("a.yaml:1: error: ")
                .contains(message);
        assertThat(loaded.orThrow().tenants()).map(Tenant::name).containsExactly("good");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[{id: a, sha256: s3cr3t}]",
                "[s3cr3t]",
                "[{id: a, sluice_s3cr3t0123456789abcdef}]",
                "[{id: a, key: s3cr3t}]",
                "[{id: a, sha256: s3cr3t]"
            })
    void aKeyPastedInByMistakeIsNotRepeated(String keys) {
        assertThat(Policies.problems(PLATFORM, "{tenant: x, plan: pro, keys: " + keys + "}"))
                .isNotEmpty()
                .noneMatch(line -> line.contains("s3cr3t"));
    }

    @Test
    void aMessageStaysOnOneShortLine() {
        assertThat(Policies.problems("ip: {a: \"\\e[2J" + "x".repeat(10_000) + "\"}"))
                .singleElement()
                .asString()
                .contains("\\u001b[2J")
                .hasSizeLessThan(250);
    }

    @Test
    void aTenantClaimedTwiceGoesToNeither() {
        LoadedPolicy loaded = Policies.load(PLATFORM, "{tenant: acme, plan: pro}", "{tenant: ACME, plan: pro}");

        assertThat(loaded.orThrow().tenants()).isEmpty();
        assertThat(loaded.problems())
                .hasSize(2)
                .first()
                .asString()
                .contains("a.yaml:1", "duplicate tenant", "b.yaml:1");
    }

    @Test
    void aKeyClaimedTwiceGoesToNeither() {
        String tenant = "{tenant: %s, plan: pro, keys: [{id: k, sha256: " + HASH + "}]}";
        LoadedPolicy loaded = Policies.load(PLATFORM, tenant.formatted("a"), tenant.formatted("b"));

        assertThat(loaded.orThrow().ownerOf("secret", Instant.EPOCH)).isNull();
        assertThat(loaded.problems())
                .hasSize(2)
                .allMatch(problem -> problem.message().startsWith("duplicate key"));
    }

    @Test
    void tenantsAreCheckedEvenWhenThePlatformIsNotYaml() {
        assertThat(Policies.problems("ip:\n\tedge: 1/s", "{tenant: x, plan: any, limits: {hourly: 5/M}}"))
                .satisfiesExactly(
                        line -> assertThat(line).contains("a.yaml", "ambiguous"),
                        line -> assertThat(line).contains("platform.yaml:2", "tab"));
    }

    @Test
    void aTenantCannotBeOnAPlanThatIsRejected() {
        assertThat(Policies.problems("plans: {anonymous: reject}", "{tenant: x, plan: anonymous}"))
                .singleElement()
                .asString()
                .contains("401");
    }

    @Test
    void warnsOfAQueueThatClientsWillNotWaitIn() {
        assertThat(Policies.problems(
                        "ip: {a: {limit: 60/m, algorithm: leaky-bucket}, b: {limit: 100/h, algorithm: leaky-bucket}}"))
                .singleElement()
                .asString()
                .contains("warning: ip.b.limit", "3600 seconds");
    }

    @Test
    void warnsOfAChangeThatMissesItsLimitByATypo() {
        assertThat(Policies.problems(
                        PLATFORM, "{tenant: x, plan: pro, limits: {houly: 500/h, hourly2: {match: /a, limit: 1/h}}}"))
                .containsExactly(
                        "a.yaml:1: warning: limits.houly: this adds a limit; to change the platform's, name it \"hourly\"");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        {limit: 200/s, burst: 400}       | {a: 500/s}             | true
        100/m                            | {a: 10000/h}           | true
        10/s                             | {a: 100/s, b: 1000/h}  | true
        1000/h                           | {a: 10/s, b: 100/h}    | false
        {limit: 200/s, burst: 400}       | {a: 100/s, b: 10000/h} | false
        {limit: 1/s, exempt: plan:pro}   | {a: 500/s}             | false
        {limit: 1/s, match: POST /login} | {a: 500/s}             | false
        """)
    void warnsOfAPlanThatOneAddressCannotUse(String edge, String plan, boolean warned) {
        LoadedPolicy loaded =
                Policies.load("ip: {edge: %s}\nplans: {anonymous: reject, pro: %s}".formatted(edge, plan));

        assertThat(loaded.errors()).isEmpty();
        assertThat(loaded.problems())
                .hasSize(warned ? 1 : 0)
                .allMatch(problem -> problem.message().startsWith("one address cannot reach"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
limit: 1/s, wait: 30                    | expected a unit of time
limit: 1/s, wait: 1h                    | expected at most 15m
limit: 1/s, wait: 1m, block-for: 1m     | either wait or block-for
limit: 1/month, wait: 1m, mode: soft    | a soft limit never refuses, so it has no wait
limit: 1/s, pause-on: 200               | expected a status from 400 to 599
limit: 1/s, pause-on: []                | expected a status from 400 to 599
limit: 1/s, hidden: maybe               | expected true or false
limit: 1/s, match: "action:a b"         | expected an action's name
limit: 1/s, except: "action:sms"        | expected an optional method and a path
""")
    void aWaitAPauseOrAnActionThatCannotWorkIsNamed(String fields, String message) {
        assertThat(Policies.problems("ip: {test: {" + fields + "}}"))
                .singleElement()
                .asString()
                .contains(message);
    }

    @ParameterizedTest
    @ValueSource(strings = {"action:sms", "[action:sms]", "[action: sms]", "{action: SMS}", "'Action : sms'"})
    void anActionIsReadHoweverItIsTyped(String match) {
        assertThat(Policies.limit("limit: 1/s, match: " + match).coverage().actions())
                .containsExactly("sms");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
        {body: {a: "{retry_after}"}}               | did you mean "retry-after"
        {body: {a: "in {{detail}}"}}               | write a placeholder as {detail}
        {body: {a: {code}}}                        | put quotes around a placeholder
        {body: {"{code}": 1}}                      | only a value can have a placeholder
        {body: '{"a": 1}'}                         | without quotes around it
        {headers: {reset: X-Reset}}                | reset-at
        {headers: {limit: Content-Length}}         | has another use
        {headers: {limit: X-A, remaining: x-a}}    | has another use
        {match: api}                               | starts with a slash
        {}, {match: /a}                            | never used
        """)
    void aMistakeInResponsesIsNamed(String entries, String message) {
        assertThat(Policies.problems("responses: [" + entries + "]"))
                .singleElement()
                .asString()
                .contains(message);
    }

    @Test
    void aLimitMayHaveTheNameOfAField() {
        assertThat(Policies.valid("ip: {status: 9/s, message: 9/m, wait: 9/h, code: unlimited}")
                        .allLimits())
                .hasSize(3);
        assertThat(Policies.problems("ip: {status: 402}"))
                .singleElement()
                .asString()
                .contains("this is a field of a limit");
    }

    @Test
    void contentLengthAsACostIsPointedToResponseBytes() {
        assertThat(Policies.load("ip: {a: {limit: 5TB/month, cost: 'response-header:Content-Length'}}")
                        .problems())
                .singleElement()
                .returns(false, Problem::isError)
                .asString()
                .contains("use cost: response-bytes");
    }
}
