package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.admission.Counter;
import dev.sluice.testing.Certificate;
import dev.sluice.testing.Charges;
import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisDeployment;
import dev.sluice.testing.RedisServer;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.StatusOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Sentinel, Cluster, ACL users and TLS, each from the ordinary settings. */
@Tag("slow")
class DeploymentsTest {

    @TempDir
    Path directory;

    @AutoClose
    final TestGateway gateway = new TestGateway()
            .behindProxy()
            .policy("platform.yaml", """
                    ip: {edge: {limit: 1000/365d, on-store-failure: closed}}
                    plans:
                      anonymous: unlimited
                      pro: {hourly: 10/h}
                      large: {daily: 100/d}
                    endpoints:
                      search: {match: /search, limit: 3/h}
                    """)
            .tenant("acme", "pro", "acme")
            .tenant("large", "large", "large")
            .policyRoute();

    @Test
    void anAclUserOverTlsNeedsOnlyTheDocumentedCommands() throws IOException {
        Certificate made = Certificate.in(directory);
        String certificate = made.file().toString();
        String key = made.key().toString();
        int port = Loopback.freePort();
        try (RedisServer redis = new RedisServer()
                        .startProcess(
                                "--tls-port",
                                "" + port,
                                "--tls-cert-file",
                                certificate,
                                "--tls-key-file",
                                key,
                                "--tls-ca-cert-file",
                                certificate);
                TestGateway distrustful = new TestGateway()) {
            addDocumentedUser(redis);
            gateway.set(
                            "spring.data.redis.host=127.0.0.1",
                            "spring.data.redis.port=" + port,
                            "spring.data.redis.database=2",
                            "spring.data.redis.ssl.bundle=redis")
                    .set("spring.data.redis.username=sluice", "spring.data.redis.password=PASSWORD")
                    .set("spring.ssl.bundle.pem.redis.truststore.certificate=file:" + certificate)
                    .set(
                            "spring.ssl.bundle.pem.redis.keystore.certificate=file:" + certificate,
                            "spring.ssl.bundle.pem.redis.keystore.private-key=file:" + key)
                    .start();

            assertThat(gateway.client().statuses(4, "GET /search")).containsExactly(200, 200, 200, 429);
            assertThat(distrustful
                            .set("spring.data.redis.url=rediss://127.0.0.1:" + port)
                            .start()
                            .health())
                    .containsEntry("state", "failing");
        }
    }

    @Test
    void followsASentinelFailover() throws IOException {
        try (RedisDeployment redis = RedisDeployment.sentinel(directory)) {
            Client client = gateway.set(redis.settings()).start().client();
            assertThat(client.send("GET /").remaining("edge")).isEqualTo(999);
            redis.server(0).commands().waitForReplication(1, 2000);
            await().until(() -> redis.server(1).commands().keys("sluice:1:{*").size() == 1);

            redis.server(0).stop();

            assertThat(client.status("GET /")).isEqualTo(503);
            gateway.awaitHealthyStore();
            assertThat(client.send("GET /").remaining("edge")).isEqualTo(998);
        }
    }

    @Test
    void onAClusterARefusedRequestSpendsNothingAndNoneIsAdmittedTooMany() throws IOException {
        try (RedisDeployment redis = RedisDeployment.cluster(directory)) {
            for (int node = 0; node < 4; node++) {
                addDocumentedUser(redis.server(node));
            }
            Client client = gateway.set(redis.settings())
                    .set("spring.data.redis.username=sluice", "spring.data.redis.password=PASSWORD")
                    .start()
                    .client();
            Client acme = client.with("X-API-Key: acme");

            assertThat(acme.statuses(4, "GET /search")).containsExactly(200, 200, 200, 429);
            assertThat(Stream.of("edge", "hourly", "search"))
                    .map(acme.send("GET /search")::remaining)
                    .containsExactly(997L, 7L, 0L);
            assertThat(Stream.of("edge", "hourly"))
                    .map(acme.send("GET /")::remaining)
                    .containsExactly(996L, 6L);
            assertThat(counters(redis).map(SlotHash::getSlot).distinct())
                    .as("the address's and the tenant's")
                    .hasSize(2);

            assertThat(Client.flood(
                            400,
                            64,
                            i -> client.from("198.51.100." + i % 200)
                                    .with("X-API-Key: large")
                                    .sendAsync("GET /")))
                    .isEqualTo(Map.of(200, 100L, 429, 300L));
            assertThat(IntStream.range(0, 3))
                    .allMatch(node -> redis.server(node).commands().dbsize() > 10);
            assertThat(gateway.count("sluice.fallback.decisions")).isZero();
        }
    }

    @Test
    void onAClusterAMovedSlotIsFollowedAndADeadShardDegradesOnlyItsOwnCounters() throws IOException {
        try (RedisDeployment redis = RedisDeployment.cluster(directory)) {
            Client client = gateway.set(redis.settings()).start().client();
            List<Client> onShard = IntStream.range(0, 3)
                    .mapToObj(shard -> client.from(addressOn(shard, 0)))
                    .toList();
            assertThat(onShard).allMatch(caller -> caller.send("GET /").remaining("edge") == 999);

            String moving = addressOn(2, 1);
            String target = redis.server(1).commands().clusterMyId();
            redis.server(1)
                    .commands()
                    .clusterSetSlotImporting(
                            slotOf(moving), redis.server(2).commands().clusterMyId());
            redis.server(2).commands().clusterSetSlotMigrating(slotOf(moving), target);
            CompletableFuture<Client.Reply> duringTheMove = client.from(moving).sendAsync("GET /");
            await().pollInterval(Duration.ofMillis(2))
                    .until(() -> redis.server(2).commands().info("errorstats").contains("ASK"));
            Stream.of(1, 2).forEach(node -> redis.server(node).commands().clusterSetSlotNode(slotOf(moving), target));
            assertThat(duringTheMove.join().remaining("edge")).isEqualTo(999);

            await().until(() -> redis.server(3).commands().keys("sluice:1:*:*").size() == 1);
            redis.server(0).stop();
            assertThat(onShard)
                    .map(caller -> caller.statuses(4, "GET /").get(3))
                    .containsExactly(503, 200, 200);
            assertThat(gateway.health())
                    .containsEntry("failing", "Redis at " + redis.server(0).address());

            gateway.awaitHealthyStore();
            assertThat(onShard.get(0).send("GET /").remaining("edge")).isEqualTo(998);
        }
    }

    @Test
    void aClusterNodeWithoutAnAddressIsAnOutageThatCanEnd() throws IOException {
        try (RedisServer node = new RedisServer()
                .startProcess(
                        "--dir", directory.toString(), "--cluster-enabled", "yes", "--cluster-announce-ip", "?")) {
            node.commands()
                    .clusterAddSlots(IntStream.range(0, SlotHash.SLOT_COUNT).toArray());
            Client client = gateway.set("spring.data.redis.cluster.nodes=" + node.address())
                    .start()
                    .client();
            assertThat(client.status("GET /")).isEqualTo(503);

            node.commands().configSet("cluster-announce-ip", Loopback.HOST);

            gateway.awaitHealthyStore();
            assertThat(client.status("GET /")).isEqualTo(200);
        }
    }

    @Test
    void startsWhileEveryNodeOfAClusterIsDown() {
        Client client = gateway.set("spring.data.redis.cluster.nodes=127.0.0.1:" + Loopback.freePort())
                .start()
                .client();

        assertThat(client.status("GET /")).isEqualTo(503);
        assertThat(gateway.health()).containsEntry("reason", "connection");
    }

    /** Runs the very line that the docs give. */
    private static void addDocumentedUser(RedisServer redis) throws IOException {
        String line = Files.readAllLines(Path.of("../docs/stores.md")).stream()
                .filter(text -> text.startsWith("ACL SETUSER"))
                .findAny()
                .orElseThrow();
        CommandArgs<String, String> arguments = new CommandArgs<>(StringCodec.UTF8);
        Stream.of(line.split(" ", -1)).skip(1).forEach(arguments::add);
        redis.commands().dispatch(CommandType.ACL, new StatusOutput<>(StringCodec.UTF8), arguments);
    }

    private static Stream<String> counters(RedisDeployment redis) {
        return IntStream.range(0, 3)
                .boxed()
                .flatMap(node -> redis.server(node).commands().keys("sluice:1:*:*").stream());
    }

    private static String addressOn(int shard, int skip) {
        return IntStream.range(1, 255)
                .mapToObj(i -> "203.0.113." + i)
                .filter(address -> RedisDeployment.shardOf(slotOf(address)) == shard)
                .skip(skip)
                .findFirst()
                .orElseThrow();
    }

    private static int slotOf(String address) {
        return SlotHash.getSlot(
                Counter.of(Charges.limit("1/s"), null, List.of("ip", address)).id());
    }
}
