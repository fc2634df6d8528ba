package dev.sluice.filter;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.testing.Issuer;
import dev.sluice.testing.KeyServer;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MovableClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Six weeks of mixed tenants, on a clock that the test moves. */
@Tag("slow")
class MonthlyBillTest {

    private static final String PLATFORM = """
            time-zone: Europe/Berlin
            plans:
              anonymous: reject
              free: {calls: {limit: 40/month, by: tenant}}
              pro:
                calls: {limit: 60/month, by: tenant, mode: soft}
                models: {limit: 1000/month, by: [tenant, model]}
            """;

    @TempDir
    Path directory;

    @AutoClose
    final KeyServer service = new KeyServer();

    @AutoClose
    final Issuer issuer = new Issuer();

    @AutoClose
    final TestGateway gateway = new TestGateway();

    /** The claims of the tenants whose callers have a JWT. */
    private final Map<String, List<Object>> claims = new HashMap<>();

    @Test
    void theExportEqualsTheSumOfTheAccessLog() throws IOException {
        Path log = directory.resolve("access.log");
        Path policies = Files.createDirectory(directory.resolve("policies"));
        Files.writeString(policies.resolve("platform.yaml"), PLATFORM);
        for (String name : List.of("filed", "deleted", "upgraded")) {
            Files.writeString(policies.resolve(name + ".yaml"), tenant(name, "free", name));
        }
        Files.writeString(
                policies.resolve("keyless.yaml"),
                "{tenant: keyless, plan: pro, billing-day: 3, limits: {own: 999/month}}");
        claims.putAll(Map.of("keyless", List.of(), "jwt", List.of("plan", "pro", "time_zone", "Pacific/Auckland")));
        service.issue("looked-up", "tenant", "looked-up", "plan", "pro", "billing_day", 5);
        gateway.with(MovableClock.class)
                .policyRoute()
                .set(service.settings())
                .set(
                        "sluice.policies.directory=" + policies,
                        "sluice.access-log.enabled=true",
                        "sluice.access-log.file=" + log,
                        "spring.security.oauth2.resourceserver.jwt.issuer-uri=" + issuer.url(),
                        "sluice.jwt.audiences=api",
                        "sluice.admin.token=t",
                        "management.server.port=" + Loopback.freePort(),
                        "management.server.address=" + Loopback.HOST,
                        "management.endpoints.web.exposure.include=sluice")
                .start();
        MovableClock clock = gateway.bean(MovableClock.class);
        YearMonth month = YearMonth.from(clock.now().atZone(ZoneOffset.UTC)).plusMonths(1);
        clock.advance(Duration.between(
                clock.now(), month.atDay(6).atStartOfDay(ZoneOffset.UTC).toInstant()));
        Random random = new Random(17);

        int requests = 0;
        for (int step = 0; step < 42 * 3; step++) {
            if (step == 30) {
                Files.delete(policies.resolve("deleted.yaml"));
                Files.delete(policies.resolve("keyless.yaml"));
                claims.remove("keyless");
                Files.writeString(
                        policies.resolve("upgraded.yaml"), tenant("upgraded", "pro", "upgraded") + "billing-day: 25\n");
                await().until(() -> gateway.bean(PolicySource.class).current().tenants().stream()
                        .map(Tenant::plan)
                        .sorted()
                        .toList()
                        .equals(List.of("free", "pro")));
                claims.put("jwt", List.of("plan", "free", "time_zone", "America/Los_Angeles"));
                service.issue(
                        "looked-up", "tenant", "looked-up", "plan", "pro", "billing_day", 1, "time_zone", "Asia/Tokyo");
            }
            for (String name : List.of("filed", "deleted", "upgraded", "looked-up", "keyless", "jwt")) {
                gateway.client()
                        .with(credentialsOf(name))
                        .post("/", "application/json", "{\"model\":\"m" + random.nextInt(3) + "\"}");
                requests++;
            }
            clock.advance(Duration.ofHours(8));
        }

        int lines = requests;
        List<JsonNode> admitted = await().until(() -> Files.readAllLines(log), all -> all.size() == lines).stream()
                .map(JsonMapper.shared()::readTree)
                .filter(line -> line.get("status").asInt() == 200)
                .toList();
        List<String[]> rows =
                Stream.of(month, month.plusMonths(1)).flatMap(this::export).toList();
        assertThat(sums(rows, "calls", row -> row[0]))
                .hasSize(6)
                .isEqualTo(counts(admitted.stream(), line -> line.get("tenant").asString()));
        assertThat(sums(rows, "models", row -> row[0] + " " + row[8]))
                .isEqualTo(counts(
                        admitted.stream().filter(line -> line.has("model")),
                        line -> line.get("tenant").asString() + " \"model="
                                + line.get("model").asString() + "\""));
        assertThat(sums(rows, "own", row -> row[0])).isEqualTo(Map.of("keyless", 30L));
        assertThat(sums(rows, "calls", row -> row[0] + " " + row[4]))
                .containsEntry("filed " + month, 40L)
                .containsEntry("upgraded " + month, 3L * (month.lengthOfMonth() - 5));
        assertThat(rows)
                .filteredOn(row -> row[0].equals("upgraded") && row[2].equals("calls"))
                .first()
                .matches(row -> Long.parseLong(row[9]) == Long.parseLong(row[5]) - 60, "has the overage");
    }

    private String credentialsOf(String name) {
        List<Object> own = claims.get(name);
        return own == null
                ? "X-API-Key: " + name
                : issuer.bearer(Stream.concat(Stream.of("sub", "ana", "tenant", name), own.stream())
                        .toArray());
    }

    private Stream<String[]> export(YearMonth month) {
        String csv = gateway.management()
                .with("Authorization: Bearer t")
                .send("GET /actuator/sluice/usage.csv?period=" + month)
                .body();
        assertThat(csv).startsWith("tenant,plan,limit,key,period,used,capacity,unit,subject,overage\r\n");
        return csv.lines().skip(1).map(line -> line.split(",", -1));
    }

    private static Map<String, Long> sums(List<String[]> rows, String limit, Function<String[], String> by) {
        return rows.stream()
                .filter(row -> row[2].equals(limit))
                .collect(Collectors.groupingBy(by, Collectors.summingLong(row -> Long.parseLong(row[5]))));
    }

    private static Map<String, Long> counts(Stream<JsonNode> lines, Function<JsonNode, String> by) {
        return lines.collect(Collectors.groupingBy(by, Collectors.counting()));
    }
}
