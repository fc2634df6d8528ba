package dev.sluice.app;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.ApiServer;
import dev.sluice.testing.BadLink;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Times changes of policy among 2,000 tenants on the built jar, and prints the figures. {@code bin/drills} runs it. */
class ReloadDrill {
    private static final String PLATFORM = "plans: {anonymous: {ample: 1000000000/d}, pro: {daily: 50000/d}}";

    @TempDir
    Path directory;

    @AutoClose
    private final RedisServer redis = RedisServer.started();

    @AutoClose
    private final Upstream upstream = new Upstream();

    @Test
    void aMountedVolumeUnderLoad() throws Exception {
        MountedVolume volume = new MountedVolume(directory.resolve("policies")).put("platform.yaml", PLATFORM);
        IntStream.range(0, 2000).forEach(i -> volume.put(i + ".yaml", tenant("t" + i, "pro", "k" + i)));
        volume.swap();
        try (Jar jar =
                Jar.run(directory, "--upstream", upstream.url(), "--policies", "policies", "--redis", redis.url())) {
            Load load = new Load(directory, jar.client().url(), 64, 120, false);
            Thread.sleep(20_000);

            volume.put("new.yaml", tenant("new", "pro", "new")).swap();
            time("A new tenant in a volume", () -> limitOf(jar, "new") == 50_000);
            volume.put("platform.yaml", PLATFORM.replace("50000", "60000")).swap();
            time("A changed plan in a volume", () -> limitOf(jar, "k1") == 60_000);
            volume.put("7.yaml", tenant("t7", "pro")).swap();
            time("A revoked key in a volume", () -> limitOf(jar, "k7") != 60_000);

            load.stop();
            Load.Result result = load.result();
            System.out.println("DRILL " + result);
            assertThat(result.failed()).isZero();
            assertThat(jar.fallbackDecisions()).isZero();
        }
    }

    /** Five keys each, and a limit of their own for every fourth. The jar has a 256 MB heap, and exits if that runs out. */
    @Test
    void twentyThousandTenants() throws Exception {
        Path policies = Files.createDirectory(directory.resolve("policies"));
        String platform = PLATFORM.replace("pro: {", "pro: {monthly: {limit: 1000000/month, by: tenant}, ");
        Files.writeString(policies.resolve("platform.yaml"), platform);
        for (int i = 0; i < 20_000; i++) {
            String own = i % 4 == 0 ? "limits: {imports: {match: POST /imports, limit: 10/h}}\n" : "";
            Files.writeString(
                    policies.resolve(i + ".yaml"),
                    tenant("t" + i, "pro", "k" + i, "a" + i, "b" + i, "c" + i, "d" + i) + own);
        }
        try (Jar jar = Jar.run(
                directory,
                "--upstream",
                upstream.url(),
                "--policies",
                "policies",
                "--redis",
                redis.url(),
                "--sluice.admin.token=t")) {
            Load load = new Load(directory, jar.client().url(), 16, 600, false);
            for (int round = 1; round <= 4; round++) {
                int limit = 50_000 + round;
                String key = "new" + round;
                Files.writeString(policies.resolve("platform.yaml"), platform.replace("50000", "" + limit));
                time("A changed plan among 20,000 tenants", () -> limitOf(jar, "k1") == limit);
                Files.writeString(policies.resolve(key + ".yaml"), tenant(key, "pro", key));
                time("A new tenant among 20,000", () -> limitOf(jar, key) == limit);
                upstream.reset();
            }
            load.stop();
            assertThat(load.result().failed()).isZero();
            time(
                    "The bill of 20,000 tenants",
                    () -> jar.management()
                                    .with("Authorization: Bearer t")
                                    .send("GET /actuator/sluice/usage.csv?period=" + YearMonth.now(ZoneOffset.UTC))
                                    .body()
                                    .lines()
                                    .count()
                            == 20_005);
            System.out.println("DRILL live heap: " + jar.liveHeapMegabytes() + " MB");
            jar.assertCalm();
        }
    }

    @Test
    void configMaps() throws IOException {
        try (ApiServer api = new ApiServer();
                BadLink link = new BadLink(Loopback.freePort())) {
            api.apply("sluice-platform", PLATFORM);
            IntStream.range(0, 2000).forEach(i -> api.apply("t" + i, tenant("t" + i, "pro", "k" + i)));
            Map<String, String> environment = Map.of(
                    "KUBERNETES_MASTER",
                    Loopback.url(link.port()),
                    "KUBERNETES_NAMESPACE",
                    ApiServer.NAMESPACE,
                    "KUBERNETES_AUTH_TRYKUBECONFIG",
                    "false");
            try (Jar jar = Jar.run(
                    directory,
                    environment,
                    "--upstream",
                    upstream.url(),
                    "--redis",
                    redis.url(),
                    "--sluice.policies.kubernetes.enabled=true")) {
                assertThat(jar.store("policy/version")).isEqualTo("none");

                link.pointAt(api.port());
                time(
                        "2,000 ConfigMaps, from the API server's return",
                        () -> jar.store("policy/tenants").equals("2000"));
                api.apply("new", tenant("new", "pro", "new"));
                time("A new ConfigMap", () -> limitOf(jar, "new") == 50_000);
            }
        }
    }

    private static long limitOf(Jar jar, String key) {
        return jar.client().with("X-API-Key: " + key).send("GET /").number("RateLimit-Limit");
    }

    private static void time(String what, Callable<Boolean> done) {
        long start = System.nanoTime();
        await().atMost(Duration.ofMinutes(1))
                .pollInterval(Duration.ofMillis(20))
                .until(done);
        System.out.printf("DRILL %s: %d ms%n", what, (System.nanoTime() - start) / 1_000_000);
    }
}
