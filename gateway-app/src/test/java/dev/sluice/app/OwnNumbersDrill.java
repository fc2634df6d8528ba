package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.ConnectionProvider;

/**
 * Two gateways of 512 MB take a million keys each, in turns. They differ only in whether the key service gives each tenant,
 * team and key a number of its own. {@code bin/drills} runs it.
 */
class OwnNumbersDrill {

    private static final int TENANTS = 2000;
    private static final int KEYS = 1_000_000;
    private static final int REQUESTS_IN_A_TURN = 25_000;
    private static final int BUSY_KEYS = 10_000;

    @TempDir
    Path directory;

    /** It is the upstream too. A key is a number. */
    @AutoClose("disposeNow")
    final DisposableServer service = HttpServer.create()
            .host(Loopback.HOST)
            .handle((request, response) -> request.uri().equals("/")
                    ? response.send()
                    : response.sendString(request.receive()
                            .aggregate()
                            .asString()
                            .map(form -> answer(
                                    Integer.parseInt(form.substring("token=".length())),
                                    request.uri().equals("/with")))))
            .bindNow();

    /** A gateway with its own Redis. */
    private final class Side implements AutoCloseable {
        final RedisServer redis = RedisServer.started();
        final Jar gateway;
        final HttpClient client;

        Side(String path) throws IOException {
            String url = Loopback.url(service.port());
            gateway = Jar.run(
                    directory,
                    Map.of("_JAVA_OPTIONS", "-Xmx512m"),
                    "--upstream=" + url,
                    "--policies=.",
                    "--redis=" + redis.url(),
                    "--sluice.store-timeout=5s",
                    "--spring.security.oauth2.resourceserver.opaquetoken.introspection-uri=" + url + path);
            client = HttpClient.create(ConnectionProvider.create(path, 64))
                    .baseUrl(gateway.client().url());
        }

        /** Sends a turn's requests, which go round so many keys. It gives how many that were in a second. */
        double turn(int number, int keys) {
            long start = System.nanoTime();
            assertThat(Flux.range(number * REQUESTS_IN_A_TURN, REQUESTS_IN_A_TURN)
                            .flatMap(request -> KeyDrill.status(client, request % keys), 64)
                            .distinct()
                            .collectList()
                            .block())
                    .containsExactly(200);
            return REQUESTS_IN_A_TURN * 1e9 / (System.nanoTime() - start);
        }

        @Override
        public void close() {
            gateway.close();
            redis.close();
        }
    }

    @Test
    @Timeout(value = 40, unit = TimeUnit.MINUTES)
    void aMillionKeysWithTheirOwnNumbers() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                plans:
                  anonymous: reject
                  pro:
                    credit: {by: tenant, limit: 1_000_000/lifetime}
                    team-budget: {by: team, limit: 1_000_000/month}
                    key-budget: {by: key, limit: 1_000_000/month}
                """);
        try (Side without = new Side("/without");
                Side with = new Side("/with")) {
            compare("new keys", KEYS / REQUESTS_IN_A_TURN, KEYS, without, with);
            System.out.printf(
                    "DRILL without and with numbers: %d and %d keys cached, in live heaps of %d and %d MB%n",
                    without.gateway.metric("sluice.key.cached"),
                    with.gateway.metric("sluice.key.cached"),
                    without.gateway.liveHeapMegabytes(),
                    with.gateway.liveHeapMegabytes());
            compare("busy keys", 24, BUSY_KEYS, without, with);
            assertThat(without.gateway.fallbackDecisions() + with.gateway.fallbackDecisions())
                    .isZero();
        }
    }

    /** Prints the medians of all turns but the first eight. */
    private static void compare(String what, int turns, int keys, Side without, Side with) {
        List<double[]> rates = IntStream.range(0, turns)
                .mapToObj(turn -> {
                    // Each goes first in every other turn, since the second shares the processors with what the first
                    // has left to do.
                    double first = (turn % 2 == 0 ? without : with).turn(turn, keys);
                    double second = (turn % 2 == 0 ? with : without).turn(turn, keys);
                    return turn % 2 == 0 ? new double[] {first, second} : new double[] {second, first};
                })
                .toList()
                .subList(8, turns);
        ToDoubleFunction<ToDoubleFunction<double[]>> median =
                figure -> rates.stream().mapToDouble(figure).sorted().toArray()[rates.size() / 2];
        System.out.printf(
                "DRILL %s: %.0f requests a second without numbers, and %.0f with; turn by turn %.3f%n",
                what,
                median.applyAsDouble(pair -> pair[0]),
                median.applyAsDouble(pair -> pair[1]),
                median.applyAsDouble(pair -> pair[1] / pair[0]));
    }

    private static String answer(int key, boolean hasNumbers) {
        int tenant = key % TENANTS;
        int team = key % (10 * TENANTS);
        return "{\"active\":true,\"tenant\":\"t" + tenant + "\",\"plan\":\"pro\",\"team\":\"team-" + team
                + "\",\"client_id\":\"key-" + key
                + (hasNumbers
                        ? "\",\"limits\":{\"credit\":\"" + (2_000_000 + tenant) + "/lifetime\",\"team-budget\":\""
                                + (100_000 + team) + "/month\",\"key-budget\":\"" + (1000 + key) + "/month\"}}"
                        : "\"}");
    }
}
