package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.BadLink;
import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisDeployment;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What docs/failure.md reports: the built jar with default settings and a 256 MB heap, under load, while Redis fails. */
class FailureDrill {

    @TempDir
    Path directory;

    @AutoClose
    final Upstream upstream = new Upstream();

    @AutoClose
    final RedisServer redis = RedisServer.started();

    @BeforeEach
    void writePolicy() throws IOException {
        Files.writeString(Files.createDirectory(directory.resolve("policies")).resolve("platform.yaml"), """
                ip: {edge: 1000000000/d}
                plans: {anonymous: {daily: 1000000000/d}}
                endpoints:
                  ample: {match: /ample, limit: 1000000000/d}
                  scarce: {match: /scarce, limit: 100/d}
                """);
    }

    @Test
    void frozen() throws Exception {
        try (Jar gateway = warm("spring.data.redis.url=" + redis.url())) {
            Load load = load(gateway, 10);
            Thread.sleep(2000);
            redis.freeze();
            long opened = millisUntil(() -> gateway.store("breaker").equals("open"));
            Load.Result whileOpen = new Load(directory, gateway.client().url() + "/ample", 1, 3, false).result();
            redis.thaw();
            long shared = millisUntil(() -> gateway.store("state").equals("up"));
            Load.Result result = load.result();

            report(
                    "frozen: %s; breaker open after %d ms; then %s; shared %d ms after thawing; %d log lines",
                    result, opened, whileOpen, shared, logLines(gateway));
            assertThat(result.failed() + whileOpen.failed()).isZero();
            assertThat(result.slowestMillis()).isLessThan(500);
            assertThat(whileOpen.medianMillis()).isLessThan(100);
            assertThat(opened).isLessThan(2000);
            assertThat(shared).isLessThan(5000);
            assertThat(logLines(gateway)).isLessThan(10);
        }
    }

    @Test
    void slow() throws Exception {
        try (BadLink link = new BadLink(redis.port());
                Jar gateway = warm("spring.data.redis.url=" + link.redisUrl())) {
            Load load = load(gateway, 10);
            Thread.sleep(2000);
            link.delayReplies(Duration.ofMillis(200));
            long opened = millisUntil(() -> gateway.store("breaker").equals("open"));
            Load.Result result = load.result();

            report("200 ms link: %s; breaker open after %d ms; %d log lines", result, opened, logLines(gateway));
            assertThat(result.failed()).isZero();
            assertThat(gateway.store("breaker")).isEqualTo("open");
        }
    }

    @Test
    void floodedWhileCold() throws Exception {
        try (Jar first = start("spring.data.redis.url=" + redis.url());
                Jar second = start("spring.data.redis.url=" + redis.url())) {
            List<Load> loads = new ArrayList<>();
            for (Jar gateway : List.of(first, second)) {
                loads.add(new Load(directory, gateway.client().url() + "/scarce", 256, 15, false));
            }
            long requests =
                    loads.get(0).result().requests() + loads.get(1).result().requests();
            long fellBack = first.fallbackDecisions() + second.fallbackDecisions();

            report(
                    "cold flood: %d of %d admitted; %d fell back",
                    upstream.seen().size(), requests, fellBack);
            assertThat(upstream.seen()).hasSize(100);
            assertThat(fellBack).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sentinel", "cluster"})
    void primaryKilled(String kind) throws Exception {
        try (RedisDeployment servers = kind.equals("cluster")
                        ? RedisDeployment.cluster(directory)
                        : RedisDeployment.sentinel(directory);
                Jar gateway = warm(servers.settings())) {
            Load load = new Load(directory, gateway.client().url() + "/ample", 64, 20, true);
            Thread.sleep(2000);
            servers.server(0).stop();
            long shared = millisUntil(() -> gateway.store("state").equals("failing"))
                    + millisUntil(() -> gateway.store("state").equals("up"));
            Thread.sleep(1000);
            long fellBack = gateway.fallbackDecisions();
            Load.Result result = load.result();

            report(
                    "%s primary killed: %s; shared again after %d ms; %d log lines",
                    kind, result, shared, logLines(gateway));
            assertThat(result.failed()).isZero();
            assertThat(gateway.fallbackDecisions()).isEqualTo(fellBack);
            assertThat(gateway.output()).doesNotContain("io.lettuce");
        }
    }

    /** Redis's time in scripts for each request, to a log of 9,000 entries and to a bucket; then that log under 100/h. */
    @Test
    void aLongLog() throws Exception {
        Path platform = directory.resolve("policies/platform.yaml");
        String limits = Files.readString(platform)
                        .replace("ip: {edge: 1000000000/d}", "")
                        .replace("{daily: 1000000000/d}", "unlimited")
                + """
                  log: {match: /log, limit: 10000/h, algorithm: sliding-log}
                  bucket: {match: /bucket, limit: 10000/h}
                """;
        Files.writeString(platform, limits);
        try (Jar gateway = warm("spring.data.redis.url=" + redis.url())) {
            Client client = gateway.client();
            client.statuses(9000, "GET /log");
            for (int atOnce : List.of(1, 64)) {
                double[] micros = Stream.of("/log", "/bucket")
                        .mapToDouble(path -> {
                            redis.commands().configResetstat();
                            assertThat(Client.flood(480, atOnce, i -> client.sendAsync("GET " + path)))
                                    .containsOnlyKeys(200);
                            return redis.statistic("cmdstat_evalsha:calls=\\d+,usec") / 480.0;
                        })
                        .toArray();
                report(
                        "a long log, %d at once: %.1f us for each request, and a bucket %.1f us",
                        atOnce, micros[0], micros[1]);
                assertThat(micros[0]).isLessThan(5 * micros[1]);
            }
            Files.writeString(platform, limits.replace("10000/h, algorithm", "100/h, algorithm"));
            await().until(() -> client.status("GET /log") == 429);
            Load flood = new Load(directory, client.url() + "/log", 256, 8, false);
            Load.Result bystander = new Load(directory, client.url() + "/ample", 1, 8, false).result();
            report("that log lowered and flooded: %s; a bystander %s", flood.result(), bystander);
            assertThat(bystander.failed() + gateway.fallbackDecisions()).isZero();
        }
    }

    /** Its route has no upstream, which would only make it take longer. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void twoMillionAddresses(boolean redisIsUp) throws Exception {
        Files.writeString(directory.resolve("application.yml"), """
                spring.cloud.gateway.server.webflux.routes:
                  - {id: flood, uri: "no://op", predicates: [Path=/flood], filters: [IpRateLimit=5/d]}
                """);
        try (Jar gateway = start("spring.data.redis.url=" + redis.url())) {
            Client persistent = gateway.client().from("203.0.113.7");
            assertThat(persistent.statuses(6, "GET /flood")).endsWith(200, 429);
            if (!redisIsUp) {
                redis.stop();
            }
            Load load = new Load(directory, gateway.client().url() + "/flood", 64, 1100, true);
            int tries = 0;
            for (; (redisIsUp ? redis.commands().dbsize() : gateway.fallbackDecisions() - tries) < 2_000_100; tries++) {
                assertThat(persistent.status("GET /flood")).isEqualTo(429);
                Thread.sleep(1000);
            }
            load.stop();
            Load.Result result = load.result();

            report(
                    "two million addresses, Redis %s: %s; the limited client was refused all %d times",
                    redisIsUp ? "up" : "down", result, tries);
            assertThat(result.failed()).isZero();
        }
    }

    private Jar start(String... settings) throws IOException {
        Stream<String> usual =
                Stream.of("upstream=" + upstream.url(), "policies=policies", "sluice.trusted-proxies=" + Loopback.HOST);
        return Jar.run(
                directory,
                Stream.concat(usual, Stream.of(settings))
                        .map(setting -> "--" + setting)
                        .toArray(String[]::new));
    }

    private Jar warm(String... settings) throws IOException {
        Jar gateway = start(settings);
        new Load(directory, gateway.client().url() + "/ample", 64, 45, false).result();
        gateway.store("state");
        upstream.reset();
        return gateway;
    }

    private Load load(Jar gateway, int seconds) throws IOException {
        return new Load(directory, gateway.client().url() + "/ample", 64, seconds, false);
    }

    private static long millisUntil(Callable<Boolean> condition) {
        long start = System.nanoTime();
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(50))
                .until(condition);
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
    }

    private static long logLines(Jar gateway) {
        return gateway.output()
                        .lines()
                        .dropWhile(line -> !line.contains("Listening"))
                        .count()
                - 1;
    }

    @com.google.errorprone.annotations.FormatMethod
    private static void report(String format, Object... values) {
        System.out.println("DRILL " + format.formatted(values));
    }
}
