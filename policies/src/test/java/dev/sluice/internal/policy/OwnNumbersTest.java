package dev.sluice.internal.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Admission;
import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.Target;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.load.Policies;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.TestRequest;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which number a limit has for a caller. */
class OwnNumbersTest {

    private static final String PLATFORM = """
            prices: {currency: USD, models: {"*": {input: 1, output: 1}}}
            ip: {edge: 100_000/s}
            plans:
              anonymous: reject
              free: {spike: 1/s}
              pro:
                credit: {by: tenant, limit: 0 USD/lifetime}
                of-team: {by: team, limit: 1000/month}
                of-key: 100/month
                spike: {limit: 10/s, burst: 25}
                streams: {in-flight: 2}
            meters: {calls: {}}
            """;

    private static final Caller CALLER = Caller.ofKey("acme", "pro", "K1").withTeam("Research");

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            credit  | 250 USD/lifetime         | 250000000
            CREDIT  | 0.0015 usd per lifetime  | 1500
            credit  | 12.5 USD/lifetime        | 12500000
            credit  | 1.125 USD               | 1125000
            credit  | 100_000_000 USD/lifetime | 100000000000000
            credit  | 0.30000000000000004 USD  | 300000
            credit  | 0E-8 USD/lifetime        | 0
            credit  | 0                        | 0
            of-team | 1.0E7                    | 10000000
            of-team | 300/month                | 300
            of-key  | 0                        | 0
            spike   | 20/s                     | 50
            streams | 7                        | 7
            """)
    void aCallerBringsANumberForTheSameCounter(String name, String text, long capacity) {
        Policy policy = Policies.valid(PLATFORM);
        Caller caller = policy.enrol(CALLER.withLimits(Map.of(name, text)));
        Caller stored = CALLER.withLimits(Map.copyOf(caller.limits()));

        assertThat(mistakes(policy, caller)).isEmpty();
        assertThat(List.of(caller, stored))
                .map(one -> limit(policy, one, name).quota().capacity())
                .containsOnly(capacity);
        assertThat(limit(policy, caller, name).id())
                .isEqualTo(limit(policy, CALLER, name).id());
        assertThat(limit(policy, caller, name).origin()).hasToString("the CallerResolver");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            credit  | 250                | expected the unit
            credit  | 250 EUR/lifetime   | expected the unit
            credit  | 250 USD/month      | expected a count per lifetime
            credit  | -5 USD/lifetime    | expected
            credit  | 1,500 USD/lifetime | ambiguous
            of-key  | 5 USD/month        | expected the unit
            of-key  | 5/30d              | expected a count per month
            of-key  | {limit=5/month}    | just a number
            of-key  | 2.5                | whole number
            of-key  | 1E+15              | at most
            streams | 5/s                | without a period
            streams | 10001              | at most 10000
            edge    | unlimited          | tenants share
            calls   | 5/month            | a meter
            credits | 5/month            | no such limit
            """)
    void anInvalidNumberLeavesThePlansInForce(String name, String text, String message) {
        Policy policy = Policies.valid(PLATFORM);
        Caller caller = policy.enrol(CALLER.withLimits(Map.of(name, text, "spike", "10/s")));

        assertThat(mistakes(policy, caller))
                .singleElement()
                .asString()
                .startsWith(name)
                .contains(message);
        assertThat(policy.limitsOf(caller))
                .map(Limit::quota)
                .isEqualTo(policy.limitsOf(CALLER).stream().map(Limit::quota).toList());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            limits: {of-key: {warn-at: 50%}}                                                       | 5
            limits: {of-key: 6/month}                                                              | 6
            limits: {of-key: 6/month}, teams: {research: {limits: {of-key: 7/month}}}              | 7
            teams: {research: {limits: {of-key: 7}}}, keys: [{id: k1, limits: {of-key: 8/month}}]  | 8
            teams: {sales: {limits: {of-key: 9}}}, keys: [{id: k1, team: Sales}]                   | 9
            teams: {sales: {limits: {of-key: 9}}}, keys: [{id: k2, limits: {of-key: 8}}]           | 5
            """)
    void aFileBeatsTheServiceAndItsKeyBeatsItsTeam(String fields, long count) {
        Policy policy = Policies.valid(PLATFORM, "{tenant: acme, " + fields + "}");
        Caller caller = policy.enrol(CALLER.withLimits(Map.of("of-key", "5/month")));

        assertThat(limit(policy, caller, "of-key").quota().count()).isEqualTo(count);
    }

    @Test
    void anOverrideBeatsAFileAndTheNarrowestOverrideHolds() {
        Policy policy = Policies.valid(PLATFORM, "{tenant: acme, keys: [{id: k1, limits: {of-key: 8}}]}");
        Caller ofTeam = CALLER.withKey(null);
        Limit limit = limit(policy, CALLER, "of-key");
        Interventions overrides =
                new Interventions(Map.of(ofTeam.withTeam(null), 20, ofTeam, 30, CALLER, 40).entrySet().stream()
                        .map(one -> new Intervention(
                                "",
                                Target.ofCaller(one.getKey(), null).under(limit),
                                new Intervention.Numbers(one.getValue(), one.getValue(), ""),
                                Instant.MAX,
                                null,
                                ""))
                        .toList());
        Admission admission = new Admission(
                policy,
                overrides,
                LimitChain.WHOLE_POLICY,
                Instant.EPOCH,
                other -> !other.id().equals(limit.id()));

        assertThat(List.of(
                        CALLER,
                        CALLER.withKey(ApiKey.idOf("K1", "ana")),
                        CALLER.withKey("k2").withLimits(Map.of("of-key", "unlimited")),
                        CALLER.withKey("k2").withTeam(null)))
                .map(caller -> admission
                        .limits(TestRequest.of("GET /"), caller)
                        .get(0)
                        .quota()
                        .count())
                .containsExactly(40L, 40L, 30L, 20L);
    }

    @Test
    void aFileWithoutAPlanChangesEachPlanThatHasTheLimit() {
        Policy policy =
                Policies.valid(PLATFORM, "{tenant: acme, limits: {spike: 3/s, of-key: {mode: soft}, own: 4/h}}");

        assertThat(policy.limits(Layer.KEY, TestRequest.of("GET /"), policy.enrol(CALLER.withPlan("free"))))
                .map(limit -> limit.name() + " " + limit.quota().count())
                .containsExactly("spike 3", "own 4", "calls " + Rate.MAX_COUNT);
        assertThat(limit(policy, CALLER, "of-key").quota().mode()).isEqualTo(Mode.SOFT);
    }

    @Test
    void aTeamIsCountedWithinItsTenantAndNobodyElseIsCovered() {
        Policy policy = Policies.valid(PLATFORM);
        Request request = TestRequest.of("GET /");
        Function<Caller, List<Counter>> counters = caller -> policy.limits(Layer.KEY, request, caller).stream()
                .filter(limit -> limit.name().equals("of-team"))
                .map(limit -> Charge.of(limit, request, caller).counter())
                .toList();

        assertThat(counters.apply(CALLER))
                .hasSize(1)
                .isEqualTo(counters.apply(CALLER.withKey("k2").withTeam("RESEARCH")))
                .isNotEqualTo(counters.apply(CALLER.withTeam("sales")))
                .isNotEqualTo(counters.apply(Caller.ofKey("globex", "pro", "K1").withTeam("research")));
        assertThat(counters.apply(CALLER.withTeam(null))).isEmpty();
        assertThat(counters.apply(CALLER.withLimits(Map.of("of-team", "unlimited"))))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            teams: {a: {limits: {credit: 5 USD}}}                  | counted by team, key or user
            keys: [{id: a, limits: {of-team: 5}}]                  | counted by key
            teams: {a: {limits: {of-teem: 5}}}                     | did you mean "of-team"
            teams: {a: {limits: {of-team: 5/d}}}                   | per month
            teams: {a: {limits: {of-team: {limit: 5/month}}}}      | only a limit's count
            teams: {a: {of-team: 5/month}}                         | under limits
            teams: [a]                                             | teams by name
            teams: {a: , A: }                                      | duplicate team
            keys: [{id: a, team: b}, {id: a, team: c}]             | one key
            keys: [{id: a, team: b, expires: 2027-01-01}]          | missing field "sha256"
            teams: {research: }, keys: [{id: a, team: reserch}]    | did you mean "research"
            keys: [{id: a, sha256: HASH}]                          | missing field "plan"
            limits: {a: {limit: 5/lifetime, block-for: 1h}}        | never refills
            limits: {credit: 5 USD/month}                          | would refill it
            limits: {credit: 5 USD}                                | 5 USD/lifetime
            limits: {a: 5/2lifetime}                               | comes singly
            limits: {a: {limit: 5/lifetime, by: ip}}               | until the store is full
            limits: {a: {limit: 5/366d, algorithm: fixed-window}}  | does not start at first use
            """)
    void aMistakeInAFileIsNamed(String fields, String message) {
        assertThat(Policies.problems(PLATFORM, "{tenant: acme, " + fields.replace("HASH", Digests.ofKey("a")) + "}"))
                .singleElement()
                .asString()
                .contains(message);
    }

    @ParameterizedTest
    @CsvSource({"unlimited, 1", "reject, 0"})
    void creditForCallersWithoutAKeyIsWarnedOf(String anonymous, int warnings) {
        assertThat(Policies.problems(
                        "{plans: {anonymous: " + anonymous + "}, endpoints: {trial: {match: /a, limit: 9/lifetime}}}"))
                .hasSize(warnings)
                .allMatch(warning -> warning.contains("until the store is full"));
    }

    private static Limit limit(Policy policy, Caller caller, String name) {
        return policy.limitsOf(caller).stream()
                .filter(limit -> limit.name().equalsIgnoreCase(name))
                .findAny()
                .orElseThrow();
    }

    private static List<String> mistakes(Policy policy, Caller caller) {
        List<String> mistakes = new ArrayList<>();
        policy.checkNumbersOf(caller, (name, why) -> mistakes.add(name + ": " + why));
        return mistakes;
    }
}
