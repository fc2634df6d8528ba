package dev.sluice.internal.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.load.Policies;
import dev.sluice.internal.request.TestRequest;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class PolicyTest {

    private static final String PLATFORM = """
            plans:
              anonymous: {hourly: 60/h}
              free: {hourly: 100/h, daily: unlimited}
              pro:
                spike: {limit: 100/s, burst: 200}
                hourly: {limit: 10000/h, by: tenant, algorithm: fixed-window}
            endpoints:
              search: {match: GET /search, limit: 30/m}
            """;

    private static final Caller ACME = Caller.ofKey("acme", "pro", "ci");

    @Test
    void aKeyBelongsToItsTenantUntilItExpires() {
        Policy policy = Policies.valid(PLATFORM, """
                tenant: acme
                plan: pro
                keys:
                  - {id: ci, sha256: %s}
                  - {id: ci, sha256: %s, expires: 2027-03-01}
                """.formatted(Digests.ofKey("new"), Digests.ofKey("old")));
        Instant end = Instant.parse("2027-03-01T00:00:00Z");

        assertThat(policy.ownerOf("old", end.minusNanos(1))).isEqualTo(ACME);
        assertThat(policy.ownerOf("old", end)).isNull();
        assertThat(policy.ownerOf("new", end)).isEqualTo(ACME);
        assertThat(policy.ownerOf("NEW", end)).isNull();
        assertThat(policy.ownerOf(Digests.ofKey("new"), end)).isNull();
    }

    @Test
    void aTenantChangesJustTheFieldsItNames() {
        Policy policy = acme("{hourly: 50000/h, spike: 150/s}");

        assertThat(limits(policy, Layer.KEY, "GET /", ACME))
                .containsExactly("hourly 50000 50000 fixed-window [tenant]", "spike 150 200 token-bucket [key]");
        assertThat(limits(policy, Layer.KEY, "GET /", Caller.ofKey("other", "pro", "ci")))
                .containsExactly("spike 100 200 token-bucket [key]", "hourly 10000 10000 fixed-window [tenant]");
    }

    @Test
    void aTenantAddsLimitsAndDropsThem() {
        Policy policy = acme("{spike: unlimited, imports: {match: POST /imports, limit: 10/h}}");

        assertThat(limits(policy, Layer.KEY, "GET /", ACME))
                .containsExactly("hourly 10000 10000 fixed-window [tenant]");
        assertThat(limits(policy, Layer.KEY, "POST /imports", ACME))
                .hasSize(2)
                .contains("imports 10 10 token-bucket [key]");
    }

    @Test
    void aTenantChangesAnEndpointLimitInItsOwnLayer() {
        Policy policy = acme("{search: {limit: 90/m, match: GET /find}}");

        assertThat(limits(policy, Layer.ENDPOINT, "GET /search", ACME)).isEmpty();
        assertThat(limits(policy, Layer.ENDPOINT, "GET /find", ACME))
                .containsExactly("search 90 90 token-bucket [key]");
        assertThat(limits(policy, Layer.KEY, "GET /find", ACME)).hasSize(2);
    }

    @Test
    void anInheritedBurstDoesNotSoftenZeroOrAnotherAlgorithm() {
        assertThat(limits(acme("{spike: 0/s}"), Layer.KEY, "GET /", ACME)).contains("spike 0 0 token-bucket [key]");
        assertThat(limits(acme("{spike: {algorithm: fixed-window}}"), Layer.KEY, "GET /", ACME))
                .contains("spike 100 100 fixed-window [key]");
    }

    @Test
    void aTenantCanBeGivenALimitThatItsPlanLeavesUnlimited() {
        Policy policy = Policies.valid(PLATFORM, "{tenant: acme, plan: free, limits: {daily: 5/d}}");

        assertThat(limits(policy, Layer.KEY, "GET /", ACME.withPlan("free"))).contains("daily 5 5 token-bucket [key]");
    }

    @Test
    void aCallerFromElsewhereGetsAPlanThatExists() {
        Policy policy = acme("{}");

        assertThat(policy.enrol(Caller.ofKey("ACME", "free", "k")).plan()).isEqualTo("pro");
        assertThat(policy.enrol(Caller.ofKey("other", "Free", "k")).plan()).isEqualTo("free");
        assertThat(policy.enrol(Caller.ofKey("other", "gold", "k")).plan()).isEqualTo("anonymous");
    }

    private static Policy acme(String limits) {
        return Policies.valid(PLATFORM, "{tenant: acme, plan: pro, limits: " + limits + "}");
    }

    private static List<String> limits(Policy policy, Layer layer, String request, Caller caller) {
        return policy.limits(layer, TestRequest.of(request), caller).stream()
                .map(limit -> "%s %d %d %s %s"
                        .formatted(
                                limit.name(),
                                limit.quota().count(),
                                limit.quota().capacity(),
                                limit.quota().algorithm(),
                                limit.by()))
                .toList();
    }
}
