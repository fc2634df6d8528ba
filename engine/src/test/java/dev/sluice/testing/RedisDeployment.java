package dev.sluice.testing;

import static org.awaitility.Awaitility.await;

import io.lettuce.core.cluster.SlotHash;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Several Redis processes that work together. */
public final class RedisDeployment implements AutoCloseable {

    private final Path directory;
    private final List<RedisServer> servers = new ArrayList<>();
    private final List<String> settings = new ArrayList<>();

    private RedisDeployment(Path directory) {
        this.directory = directory;
    }

    /** A primary, its replica, and a sentinel, in that order. */
    public static RedisDeployment sentinel(Path directory) throws IOException {
        RedisDeployment deployment = new RedisDeployment(directory);
        RedisServer primary = deployment.add();
        RedisServer replica = deployment.add("--replicaof", Loopback.HOST, "" + primary.port());
        awaitReplication(replica);
        Path config =
                Files.writeString(directory.resolve("sentinel.conf"), """
                sentinel monitor main %s %d 1
                sentinel down-after-milliseconds main 1000
                sentinel failover-timeout main 3000
                """.formatted(Loopback.HOST, primary.port()));
        RedisServer sentinel = new RedisServer().startProcess(config.toString(), "--sentinel");
        deployment.servers.add(sentinel);
        await().until(() -> sentinel.commands().info("sentinel").contains("slaves=1"));
        deployment.settings.add("spring.data.redis.sentinel.master=main");
        deployment.settings.add("spring.data.redis.sentinel.nodes=" + Loopback.HOST + ":" + Loopback.freePort() + ","
                + sentinel.address());
        return deployment;
    }

    /** Three primaries, and then a replica of the first. */
    public static RedisDeployment cluster(Path directory) throws IOException {
        RedisDeployment deployment = new RedisDeployment(directory);
        for (int i = 0; i < 4; i++) {
            int shard = i;
            RedisServer node = deployment.add(
                    "--cluster-enabled",
                    "yes",
                    "--cluster-node-timeout",
                    "1500",
                    "--cluster-require-full-coverage",
                    "no");
            node.commands().clusterSetConfigEpoch(i + 1);
            if (shard < 3) {
                node.commands()
                        .clusterAddSlots(IntStream.range(0, SlotHash.SLOT_COUNT)
                                .filter(slot -> shardOf(slot) == shard)
                                .toArray());
            }
            node.commands().clusterMeet(Loopback.HOST, deployment.server(0).port());
        }
        await().ignoreExceptions()
                .until(
                        () -> deployment
                                .server(3)
                                .commands()
                                .clusterReplicate(
                                        deployment.server(0).commands().clusterMyId()),
                        "OK"::equals);
        awaitReplication(deployment.server(3));
        await().atMost(Duration.ofSeconds(30))
                .until(() -> deployment.servers.stream()
                        .allMatch(node -> node.commands().clusterNodes().contains("slave")
                                && node.commands()
                                        .clusterInfo()
                                        .matches("(?s).*cluster_state:ok.*cluster_slots_ok:16384.*")));
        deployment.settings.add("spring.data.redis.cluster.nodes="
                + deployment.server(0).address() + "," + deployment.server(1).address());
        return deployment;
    }

    /** Has a cluster's primaries announce a link to each, in place of their own ports. */
    public List<BadLink> behindLinks() {
        server(3).stop();
        List<BadLink> links =
                servers.stream().limit(3).map(node -> new BadLink(node.port())).toList();
        IntStream.range(0, 3)
                .forEach(i -> server(i)
                        .commands()
                        .configSet("cluster-announce-port", "" + links.get(i).port()));
        await().until(() -> servers.stream()
                .limit(3)
                .map(node -> node.commands().clusterNodes())
                .allMatch(nodes -> links.stream().allMatch(link -> nodes.contains(":" + link.port() + "@"))));
        return links;
    }

    /** Which of a new cluster's primaries holds a slot. */
    public static int shardOf(int slot) {
        return slot * 3 / SlotHash.SLOT_COUNT;
    }

    public RedisServer server(int index) {
        return servers.get(index);
    }

    /** The properties that lead a gateway to it. */
    public String[] settings() {
        return settings.toArray(String[]::new);
    }

    private RedisServer add(String... arguments) throws IOException {
        Path own = Files.createDirectory(directory.resolve("redis" + servers.size()));
        servers.add(new RedisServer()
                .startProcess(Stream.concat(Stream.of("--dir", own.toString()), Stream.of(arguments))
                        .toArray(String[]::new)));
        return servers.get(servers.size() - 1);
    }

    private static void awaitReplication(RedisServer replica) {
        await().atMost(Duration.ofSeconds(30))
                .until(() -> replica.commands().info("replication").contains("master_link_status:up"));
    }

    @Override
    public void close() {
        servers.forEach(RedisServer::close);
    }
}
