package dev.sluice.internal.admission;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.Endpoint;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.Policies;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.TestRequest;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ChargeTest {

    private static final TestRequest REQUEST = TestRequest.of("GET /p/1");
    private static final Caller ACME = Caller.ofKey("acme", "pro", "ci");
    private static final Caller OTHER = Caller.ofKey("other", "pro", "ci");

    @ParameterizedTest
    @ValueSource(strings = {"key", "tenant", "user", "header:X-Id", "query:id", "cookie:id"})
    void whatARequestLacksItsAddressStandsInFor(String by) {
        assertThat(counter(by, REQUEST, Caller.ANONYMOUS))
                .isEqualTo(counter(by, TestRequest.of("POST /other"), Caller.ANONYMOUS))
                .isNotEqualTo(counter(by, REQUEST.from("203.0.113.8"), Caller.ANONYMOUS));
    }

    @ParameterizedTest
    @ValueSource(strings = {"header:x-id", "query:id", "cookie:id"})
    void aValueHasOneCounterFromEveryAddress(String by) {
        Counter counter = counter(by, REQUEST.with(by, "a"), Caller.ANONYMOUS);

        assertThat(counter(by, REQUEST.from("198.51.100.1").with(by, " a ").with(by, "a"), ACME))
                .isEqualTo(counter);
        assertThat(counter(by, REQUEST.with(by, "A"), Caller.ANONYMOUS)).isNotEqualTo(counter);
        assertThat(counter(by, REQUEST.with(by, ""), Caller.ANONYMOUS))
                .isEqualTo(counter(by, REQUEST, Caller.ANONYMOUS));
        assertThatThrownBy(() -> counter(by, REQUEST.with(by, "a").with(by, "b"), ACME))
                .isInstanceOf(UncountableRequestException.class)
                .hasMessageContaining(by);
    }

    @Test
    void chargesMadeTogetherAreThoseMadeAlone() {
        List<Limit> limits = Stream.of("ip", "ip", "key", "key", "tenant", "global", "global")
                .flatMap(by -> Stream.of(
                        Policies.limit("limit: 1/s, by: " + by),
                        Policies.limit("limit: 1/m, cost: {GET: 1}, by: " + by)))
                .collect(Collectors.toCollection(ArrayList::new));
        limits.add(Policies.limit("limit: 1/s, by: 'path:id', match: '/p/{id}'"));
        limits.add(Policies.limit("limit: 1/s, by: 'path:id', match: '/{id}/1'"));

        assertThat(Charge.ofAll(limits, REQUEST, ACME, limit -> false))
                .isEqualTo(limits.stream()
                        .map(limit -> Charge.of(limit, REQUEST, ACME))
                        .toList());
    }

    @Test
    void aValueCannotPoseAsAnAddressOrRunIntoTheNext() {
        assertThat(counter("header:a", REQUEST.with("header:a", "203.0.113.7"), ACME))
                .isNotEqualTo(counter("header:a", REQUEST, ACME));
        assertThat(counter(
                        "[header:a, header:b]", REQUEST.with("header:a", "x:y").with("header:b", "z"), ACME))
                .isNotEqualTo(counter(
                        "[header:a, header:b]", REQUEST.with("header:a", "x").with("header:b", "y:z"), ACME));
    }

    @Test
    void credentialsHaveOneCounterHoweverTheSchemeIsSpelt() {
        Function<String, Counter> counter =
                value -> counter("header:Authorization", REQUEST.with("header:authorization", value), ACME);

        assertThat(counter.apply("Bearer k"))
                .isEqualTo(counter.apply("bearer   k"))
                .isNotEqualTo(counter.apply("Bearer K"));
    }

    @Test
    void aPathVariableHasOneCounterInEverySpelling() {
        Function<String, Counter> counter = path -> counter("path:id", TestRequest.of("GET " + path), ACME);

        assertThat(counter.apply("/p/ab"))
                .isEqualTo(counter.apply("//P/%41b;x/"))
                .isNotEqualTo(counter.apply("/p/ac"));
        assertThatThrownBy(() -> counter.apply("/p/1/../2")).isInstanceOf(UncountableRequestException.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"key", "tenant", "user", "[user, ip]"})
    void tenantsNeverShareACallersCounter(String by) {
        assertThat(counter(by, REQUEST, ACME))
                .isNotEqualTo(counter(by, REQUEST, OTHER))
                .isNotEqualTo(counter(by, REQUEST, Caller.ANONYMOUS));
        assertThat(counter(by, REQUEST, ACME.withUser("ana")))
                .isNotEqualTo(counter(by, REQUEST, OTHER.withUser("ana")));
    }

    @Test
    void aTenantsOwnGlobalLimitIsItsAlone() {
        String own = "{tenant: %s, plan: pro, limits: {all: {limit: 1/s, by: global}}}";
        Policy policy = Policies.valid(
                "plans: {anonymous: reject, pro: unlimited}", own.formatted("acme"), own.formatted("other"));

        assertThat(planCounter(policy, ACME)).isNotEqualTo(planCounter(policy, OTHER));
        assertThat(counter("global", REQUEST, ACME)).isEqualTo(counter("global", REQUEST.from("::1"), OTHER));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        100/h                    | {limit: 9000/h, burst: 5}               | true
        100/h                    | 100/60m                                 | true
        {limit: 1/h, by: [key, ip]} | {limit: 1/h, by: [ip, key]}          | true
        100/h                    | 100/d                                   | false
        100/h                    | {limit: 100/h, by: tenant}              | false
        100/h                    | {limit: 100/h, algorithm: fixed-window} | false
        {limit: 1/h, by: global} | {limit: 9/h, by: global}                | false
        """)
    void usageFollowsATenantToAPlanThatCountsAlike(String free, String pro, boolean follows) {
        Policy policy =
                Policies.valid("plans: {anonymous: reject, free: {quota: %s}, pro: {quota: %s}}".formatted(free, pro));

        assertThat(planCounter(policy, ACME).equals(planCounter(policy, ACME.withPlan("free"))))
                .isEqualTo(follows);
    }

    /** Stored counters are found by these names, so a change here needs a migration. */
    @Test
    void counterNamesStayAsTheyAreStored() {
        assertThat(counter("ip", REQUEST, ACME).id()).isEqualTo("{pJnZFo37}nxxX7rWX:vTEnyqjkD5zHBCRM");
        assertThat(counter("key", REQUEST, ACME).id()).isEqualTo("{-0-fogU-}TXC5bX29:rbQSNKrMWESowxt9");
    }

    private static Counter counter(String by, TestRequest request, Caller caller) {
        return Charge.of(Policies.limit("limit: 1/s, match: \"/p/{id}/**\", by: " + by), request, caller)
                .counter();
    }

    private static Counter planCounter(Policy policy, Caller caller) {
        return Charge.of(policy.limits(Layer.KEY, REQUEST, caller).get(0), REQUEST, caller)
                .counter();
    }

    @Test
    void aFormatSuffixIsPartOfAPathVariableOnlyWhereThatEndsThePath() {
        assertThat(variable("/p/{id}/exports", "GET /p/7/exports.json")).containsExactly("7");
        assertThat(variable("/files/{id}", "GET /files/a.csv")).containsExactly("a.csv");
    }

    private static List<String> variable(String pattern, String request) {
        return new Coverage(
                        List.of(new Endpoint(null, pattern)),
                        List.of(),
                        List.of(),
                        new AddressRanges(List.of()),
                        Set.of())
                .pathVariable("id", TestRequest.of(request));
    }
}
