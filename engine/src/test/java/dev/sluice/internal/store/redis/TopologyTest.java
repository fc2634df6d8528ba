package dev.sluice.internal.store.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.testing.Certificate;
import dev.sluice.testing.Charges;
import dev.sluice.testing.Limiter;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.RedisDeployment;
import dev.sluice.testing.RedisServer;
import io.lettuce.core.MigrateArgs;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.SlotHash;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import org.springframework.boot.ssl.pem.PemSslStoreDetails;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import reactor.core.publisher.Flux;

/** Redis as people run it. */
@Tag("slow")
class TopologyTest {

    private static final Charge CHARGE = Charges.charge("1000/365d", "a");

    @TempDir
    Path directory;

    @Test
    void aUrlsTlsAndCredentialsHoldOnAClusterThatAnnouncesAddresses() throws IOException {
        Certificate certificate = Certificate.in(directory, "DNS:localhost");
        SslBundle trust = SslBundle.of(
                new PemSslStoreBundle(null, PemSslStoreDetails.forCertificate("file:" + certificate.file())));
        int port = Loopback.freePort();
        try (RedisServer node = new RedisServer()
                .startAsCluster(
                        directory,
                        "--tls-port",
                        "" + port,
                        "--tls-cert-file",
                        certificate.file().toString(),
                        "--tls-key-file",
                        certificate.key().toString(),
                        "--tls-auth-clients",
                        "no",
                        "--tls-cluster",
                        "yes",
                        "--tls-ca-cert-file",
                        certificate.file().toString(),
                        "--cluster-port",
                        "" + Loopback.freePort(),
                        "--cluster-announce-ip",
                        Loopback.HOST)) {
            node.commands().configSet("requirepass", "hush");
            String byAddress = "cluster.nodes=" + Loopback.HOST + ":" + port;
            Map<String, String> states = Map.of(
                    "url=rediss://:hush@localhost:" + port, "up",
                    "url=rediss://:hush@unused.invalid cluster.nodes=localhost:" + port, "up",
                    "url=rediss://:hush@localhost " + byAddress, "up",
                    "url=rediss://:hush@other.invalid " + byAddress, "failing",
                    "url=rediss://:hush@other.invalid ssl.verify-hostname=false " + byAddress, "up");
            states.forEach((settings, state) -> {
                try (Limiter limiter = Limiter.onRedis(trust, settings.split(" ", -1))) {
                    assertThat(limiter.status()).as(settings).containsEntry("state", state);
                }
            });
        }
    }

    @Test
    void aUrlsTlsCredentialsAndDatabaseHoldBehindSentinels() {
        RedisURI uri = Limiter.redisSettings(
                        "url=rediss://ana:hush@unused/3", "sentinel.master=main", "sentinel.nodes=one:1")
                .server();
        assertThat(uri).returns(true, RedisURI::isSsl).returns(3, RedisURI::getDatabase);
        assertThat(uri.toString()).contains("ana:*");
        assertThat(uri.getSentinels().get(0).isSsl()).isTrue();
        assertThat(uri.getSentinels().get(0).toString()).doesNotContain("ana");
    }

    @Test
    void aMisspeltVariableOfTheEnvironmentIsNotIgnored() {
        Function<String, RedisSettings> bind = variable -> {
            var sources = ConfigurationPropertySources.from(
                    new SystemEnvironmentPropertySource("systemEnvironment", Map.of(variable, "false")));
            return RedisSettings.bind(RedisSettings.PREFIX, sources, new Binder(sources));
        };
        assertThat(Stream.of("SPRING_DATA_REDIS_SSL_VERIFY_HOSTNAME", "SPRING_DATA_REDIS_SSL_VERIFYHOSTNAME")
                        .map(bind))
                .noneMatch(settings -> settings.ssl().verifyHostname());
        assertThat(bind.apply("SPRING_DATA_REDIS_CLUSTER_NODES_0").cluster().nodes())
                .hasSize(1);
        assertThatThrownBy(() -> bind.apply("SPRING_DATA_REDIS_SSL_ENABLE"))
                .hasMessageContaining("did you mean \"enabled\"");
    }

    @Test
    void theVariableThatKubernetesSetsForAServiceIsNoAddress() {
        assertThat(RedisSettings.of(Map.of("port", "tcp://10.0.0.7:6379")).isAboutAServer())
                .isFalse();
        assertThat(RedisSettings.of(Map.of("port", "6380")).hasAddress()).isTrue();
    }

    @Test
    void aFrozenSentinelIsGivenUpAfterTheConnectTimeout() throws IOException {
        try (RedisDeployment redis = RedisDeployment.sentinel(directory);
                RedisServer frozen = RedisServer.started()) {
            frozen.freeze();
            try (Limiter limiter = Limiter.onRedis(
                    null,
                    "sentinel.master=main",
                    "connect-timeout=500ms",
                    "sentinel.nodes=" + frozen.address() + "," + redis.server(2).address())) {
                await().untilAsserted(() -> assertThat(limiter.status()).containsEntry("state", "up"));
            }
        }
    }

    @Test
    void ofAStaticListThePrimaryIsUsedWhicheverItIs() {
        try (RedisServer first = RedisServer.started();
                RedisServer second = RedisServer.started()) {
            first.commands().replicaof(Loopback.HOST, Loopback.freePort());
            try (Limiter limiter =
                    Limiter.onRedis(null, "masterreplica.nodes=" + first.address() + "," + second.address())) {
                limiter.acquire(CHARGE).block();
                assertThat(limiter.used(CHARGE)).isOne();
                first.commands().replicaofNoOne();
                second.commands().replicaof(Loopback.HOST, Loopback.freePort());
                limiter.acquire(CHARGE).block();
                await().until(() -> first.commands().keys("sluice:1:{*").size() == 1);
            }
        }
    }

    @Test
    void aClusterBehindOneUrlIsFoundKeptAndWaitedForSlotBySlot() throws IOException {
        try (RedisDeployment redis = RedisDeployment.cluster(directory);
                Limiter limiter = Limiter.onRedis(null, "url=" + redis.server(1).url())) {
            Charge[] spread =
                    IntStream.range(0, 3).mapToObj(shard -> onShard(shard, 0)).toArray(Charge[]::new);
            limiter.acquire(spread).block();
            assertThat(spread).allMatch(charge -> limiter.used(charge) == 1);

            LongSupplier connections = () -> IntStream.range(0, 4)
                    .mapToLong(node -> redis.server(node).statistic("total_connections_received"))
                    .sum();
            long before = connections.getAsLong();
            await().during(Duration.ofMillis(2500)).until(() -> connections.getAsLong() == before);

            Charge moving = onShard(2, 1);
            int slot = SlotHash.getSlot(moving.counter().id());
            String target = redis.server(0).commands().clusterMyId();
            redis.server(0)
                    .commands()
                    .clusterSetSlotImporting(slot, redis.server(2).commands().clusterMyId());
            redis.server(2).commands().clusterSetSlotMigrating(slot, target);
            CompletableFuture<Acquisition> waiting = limiter.acquire(moving).toFuture();
            limiter.acquire(spread[2]).block();
            assertThat(waiting).isNotDone();
            Stream.of(0, 2).forEach(node -> redis.server(node).commands().clusterSetSlotNode(slot, target));
            waiting.join();
            assertThat(limiter.used(moving)).isOne();

            redis.server(1).commands().flushall();
            redis.server(1).commands().clusterReset(true);
            await().during(Duration.ofMillis(2500))
                    .until(() -> limiter.used(spread[0]) == 1 && limiter.used(spread[2]) == 2);
            assertThat(limiter.fallbacks()).isZero();
        }
    }

    @Test
    void aNodesSlotsShareACallAndStayExactWhileTheyMove() throws IOException {
        try (RedisDeployment redis = RedisDeployment.cluster(directory);
                Limiter limiter = Limiter.onRedis(null, redis.settings())) {
            List<Charge> charges =
                    IntStream.range(0, 20).mapToObj(skip -> onShard(2, skip)).toList();
            RedisServer source = redis.server(2);
            RedisServer target = redis.server(1);
            AtomicInteger rounds = new AtomicInteger();
            Supplier<CompletableFuture<?>> round = () -> {
                rounds.incrementAndGet();
                return Flux.fromIterable(charges)
                        .flatMap(limiter::acquire)
                        .then()
                        .toFuture();
            };
            await().atMost(Duration.ofSeconds(30)).until(() -> {
                long before = source.scriptCalls();
                round.get().join();
                return source.scriptCalls() - before < charges.size() / 2;
            });

            int slot = SlotHash.getSlot(charges.get(7).counter().id());
            String targetId = target.commands().clusterMyId();
            target.commands().clusterSetSlotImporting(slot, source.commands().clusterMyId());
            source.commands().clusterSetSlotMigrating(slot, targetId);
            source.commands()
                    .migrate(
                            Loopback.HOST,
                            target.port(),
                            0,
                            5000,
                            MigrateArgs.Builder.keys(source.commands().clusterGetKeysInSlot(slot, 10)));
            CompletableFuture<?> waiting = round.get();
            await().until(() -> limiter.used(charges.get(19)) == rounds.get());
            assertThat(waiting).isNotDone();
            Stream.of(target, source).forEach(node -> node.commands().clusterSetSlotNode(slot, targetId));
            waiting.join();

            assertThat(charges).allMatch(charge -> limiter.used(charge) == rounds.get());
            assertThat(limiter.fallbacks()).isZero();
        }
    }

    @Test
    void aServerThatChecksNoSlotsIsNotTrustedWithSeveralInACall() {
        try (RedisServer plain = RedisServer.started();
                RedisClients clients = new RedisClients(Limiter.redisSettings(), null)) {
            RedisLink link = new RedisLink(clients.connect(RedisURI.create(plain.url())), failure -> {});
            assertThat(new Script("", "sluice", InstantSource.system())
                            .allowsCrossSlot(1, 2, 9000, link)
                            .block())
                    .isFalse();
        }
    }

    private static Charge onShard(int shard, int skip) {
        return IntStream.range(0, 100)
                .mapToObj(i -> Charges.charge("1000/365d", "s" + i))
                .filter(charge -> RedisDeployment.shardOf(
                                SlotHash.getSlot(charge.counter().id()))
                        == shard)
                .skip(skip)
                .findFirst()
                .orElseThrow();
    }
}
