package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Client;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

@Tag("slow")
class StatusOverHttpTest {
    private static final String GATEWAY = "spring.cloud.gateway.server.webflux.";

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCallerSeesItsOwnLimitsAndSpendsOnlyItsAddresses(boolean underDefaultFilters) throws IOException {
        TestGateway setUp = new TestGateway()
                .routes("{id: status, uri: 'no://op', predicates: ['Path=/rate_limit'], filters: [RateLimitStatus]}")
                .policyRoute()
                .policy("platform.yaml", """
                        ip: {edge: 8/d}
                        plans: {anonymous: reject, pro: {daily: {limit: 2/d, by: tenant}, trial: {limit: 1/d, mode: shadow}}}
                        endpoints:
                          login: {match: POST /login, by: body:username, limit: 5/d}
                          search: {match: GET /search, limit: 9/d}
                        """)
                .tenant("acme", "pro", "ka")
                .tenant("globex", "pro", "kg");
        if (underDefaultFilters) {
            setUp.set(GATEWAY + "default-filters=IpRateLimit,KeyRateLimit,EndpointRateLimit");
        }
        try (TestGateway gateway = setUp.start()) {
            Client acme = gateway.client().with("X-API-Key: ka");
            assertThat(acme.statuses(3, "GET /search")).containsExactly(200, 200, 429);

            JsonNode status = acme.send("GET /rate_limit").json();

            assertThat(status.get("tenant").asString()).isEqualTo("acme");
            assertThat(status.get("limits")
                            .valueStream()
                            .map(limit -> limit.get("name").asString() + " "
                                    + limit.path("remaining").asString("?")))
                    .containsExactly("edge 5", "daily 0", "login ?", "search 7");
            Client globex = gateway.client().with("X-API-Key: kg");
            globex.send("GET /rate_limit");
            assertThat(globex.send("GET /rate_limit?limit=daily")
                            .json()
                            .get("limits")
                            .toString())
                    .isEqualTo(
                            "[{\"name\":\"daily\",\"rule\":\"2 requests per day\",\"by\":[\"tenant\"],\"limit\":2,\"used\":0,\"remaining\":2,\"reset\":0}]");
            assertThat(gateway.client().statuses(4, "GET /rate_limit")).containsExactly(401, 401, 401, 429);
            assertThat(gateway.upstream().seen()).hasSize(2);
        }
    }
}
