package dev.sluice.filter;

import static dev.sluice.testing.MountedVolume.tenant;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.reload.LivePolicy;
import dev.sluice.internal.reload.PolicyStatus;
import dev.sluice.testing.BadLink;
import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MountedVolume;
import dev.sluice.testing.RedisDeployment;
import dev.sluice.testing.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.util.FileSystemUtils;

@Tag("slow")
class DirectoryReloadTest {
    private static final String PLATFORM = "plans: {anonymous: reject, free: {daily: 2/d}, pro: {daily: 100/d}}";

    @TempDir
    Path root;

    private Path directory;

    @BeforeEach
    void writePolicy() throws IOException {
        directory = Files.createDirectory(root.resolve("policies"));
        write("platform.yaml", PLATFORM);
        write("a.yaml", tenant("a", "pro", "ka"));
    }

    @Test
    void theWaysThatEditorsSaveAreAllSeen() throws IOException {
        try (TestGateway gateway = gateway().start()) {
            write("a.yaml", tenant("a", "pro", "k1"));
            awaitKey(gateway, "k1", 200);

            Files.move(
                    write(".a.yaml.swp", tenant("a", "pro", "k2")),
                    directory.resolve("a.yaml"),
                    StandardCopyOption.ATOMIC_MOVE);
            awaitKey(gateway, "k2", 200);

            FileTime kept = Files.getLastModifiedTime(directory.resolve("a.yaml"));
            Files.setLastModifiedTime(write("a.yaml", tenant("a", "pro", "k3")), kept);
            awaitKey(gateway, "k3", 200);

            Files.delete(directory.resolve("a.yaml"));
            awaitKey(gateway, "k3", 401);
        }
    }

    @Test
    void aLinkWhoseTargetChangesIsSeenWithoutANotification() throws IOException {
        Path target = Files.writeString(root.resolve("elsewhere"), tenant("b", "pro", "k1"));
        Files.createSymbolicLink(directory.resolve("b.yaml"), target);
        try (TestGateway gateway = gateway().start()) {
            Files.writeString(target, tenant("b", "pro", "other"));

            awaitKey(gateway, "other", 200);
        }
    }

    @Test
    void anEmptyFileOrDirectoryLeavesTheLastGoodPolicy() throws IOException {
        try (TestGateway gateway = gateway().start()) {
            write("a.yaml", "");
            awaitError(gateway, "a.yaml: error: the file is empty");
            assertThat(status(gateway, "ka")).isEqualTo(200);

            FileSystemUtils.deleteRecursively(directory);
            awaitError(gateway, "no such directory");
            assertThat(status(gateway, "ka")).isEqualTo(200);

            new MountedVolume(directory)
                    .put("platform.yaml", PLATFORM)
                    .put("b.yaml", tenant("b", "pro", "kb"))
                    .swap();
            awaitKey(gateway, "kb", 200);
            assertThat(status(gateway, "ka")).isEqualTo(401);
        }
    }

    @Test
    void aRaisedLimitAdmitsAtOnceAndKeepsItsUsage() throws IOException {
        write("a.yaml", tenant("a", "free", "ka"));
        try (RedisServer redis = RedisServer.started();
                TestGateway gateway =
                        gateway().set("spring.data.redis.url=" + redis.url()).start()) {
            Client client = gateway.client().with("X-API-Key: ka");
            assertThat(client.statuses(3, "GET /")).containsExactly(200, 200, 429);

            write("platform.yaml", PLATFORM.replace("2/d", "10/d"));

            Client.Reply first = await().pollInterval(Duration.ofMillis(10))
                    .until(() -> client.send("GET /"), reply -> reply.number("RateLimit-Limit") == 10);
            assertThat(first.status()).isEqualTo(200);
            assertThat(first.remaining("daily")).isEqualTo(7);
        }
    }

    @Test
    void aNewReplicaTakesTheLastGoodVersionFromTheStore() throws IOException {
        write("a.yaml", tenant("a", "pro", "ka") + "# The key is sluice_secret");
        try (RedisServer redis = RedisServer.started();
                BadLink link = new BadLink(Loopback.freePort())) {
            String version;
            try (TestGateway old =
                    gateway().set("spring.data.redis.url=" + redis.url()).start()) {
                await().until(() -> redis.commands().ttl("sluice:1:last-good") > 0);
                write("a.yaml", "tenant: a\nplan: [");
                awaitError(old, "a.yaml:2: error");
                version = policyStatus(old).version();
            }

            try (TestGateway fresh =
                    gateway().set("spring.data.redis.url=" + redis.url()).start()) {
                assertThat(status(fresh, "ka")).isEqualTo(200);
                assertThat(policyStatus(fresh))
                        .returns(version, PolicyStatus::version)
                        .returns(1, PolicyStatus::errors);
            }

            try (TestGateway cutOff =
                    gateway().set("spring.data.redis.url=" + link.redisUrl()).start()) {
                assertThat(status(cutOff, "ka")).isEqualTo(401);
                link.pointAt(redis.port());
                awaitKey(cutOff, "ka", 200);
            }
        }
    }

    @Test
    void soDoesOneOnACluster() throws IOException {
        try (RedisDeployment cluster = RedisDeployment.cluster(root)) {
            try (TestGateway old = gateway().set(cluster.settings()).start()) {
                assertThat(status(old, "ka")).isEqualTo(200);
                await().until(() -> IntStream.range(0, 3)
                        .anyMatch(i ->
                                !cluster.server(i).commands().keys("*last-good").isEmpty()));
            }
            write("a.yaml", "{");

            try (TestGateway fresh = gateway().set(cluster.settings()).start()) {
                assertThat(status(fresh, "ka")).isEqualTo(200);
            }
        }
    }

    private TestGateway gateway() {
        return new TestGateway().policyRoute().set("sluice.policies.directory=" + directory);
    }

    private Path write(String name, String content) throws IOException {
        return Files.writeString(directory.resolve(name), content);
    }

    static int status(TestGateway gateway, String key) {
        return gateway.client().with("X-API-Key: " + key).status("GET /");
    }

    static void awaitKey(TestGateway gateway, String key, int status) {
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(() -> assertThat(status(gateway, key)).as(key).isEqualTo(status));
    }

    static void awaitError(TestGateway gateway, String text) {
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(
                        () -> assertThat(policyStatus(gateway).firstErrors().toString())
                                .contains(text));
        await().until(() -> gateway.log().stream().anyMatch(line -> line.startsWith("ERROR") && line.contains(text)));
    }

    static PolicyStatus policyStatus(TestGateway gateway) {
        return gateway.bean(LivePolicy.class).status();
    }
}
