package dev.sluice.testing;

import static org.awaitility.Awaitility.await;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.RedisCodec;
import io.lettuce.core.codec.StringCodec;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;

/** A real Redis on a free port: in a container where Docker answers, else a {@code redis-server} process. */
public final class RedisServer implements AutoCloseable {

    private static final RedisClient CLIENT = RedisClient.create();

    private interface Running {
        void pause(boolean paused);

        void kill();
    }

    private final int port = Loopback.freePort();
    private Running running;
    private StatefulRedisConnection<String, String> connection;

    public static RedisServer started() {
        RedisServer server = new RedisServer();
        server.start();
        return server;
    }

    /** Starts it empty, on the same port as before. */
    public void start() {
        connectTo(DockerClientFactory.instance().isDockerAvailable() ? container() : process());
    }

    /** Starts it as a process with these arguments, which may name files and other servers on this machine. */
    public RedisServer startProcess(String... arguments) {
        connectTo(process(arguments));
        return this;
    }

    private void connectTo(Running started) {
        running = started;
        connection = await().ignoreExceptions()
                .pollInterval(Duration.ofMillis(20))
                .until(() -> CLIENT.connect(RedisURI.create(url())), Objects::nonNull);
    }

    public void stop() {
        if (running != null) {
            connection.close();
            running.kill();
            running = null;
        }
    }

    public void freeze() {
        running.pause(true);
    }

    public void thaw() {
        running.pause(false);
    }

    public int port() {
        return port;
    }

    public String address() {
        return Loopback.HOST + ":" + port;
    }

    public String url() {
        return "redis://" + address();
    }

    public RedisCommands<String, String> commands() {
        return connection.sync();
    }

    public void setAll(Map<String, byte[]> values) {
        try (var binary =
                CLIENT.connect(RedisCodec.of(StringCodec.UTF8, ByteArrayCodec.INSTANCE), RedisURI.create(url()))) {
            binary.sync().mset(values);
        }
    }

    /** Makes it a cluster of one node. */
    public RedisServer startAsCluster(Path directory, String... arguments) {
        startProcess(Stream.concat(
                        Stream.of("--dir", directory.toString(), "--cluster-enabled", "yes"), Stream.of(arguments))
                .toArray(String[]::new));
        commands().clusterAddSlots(IntStream.range(0, SlotHash.SLOT_COUNT).toArray());
        await().until(() -> commands().clusterInfo().contains("cluster_state:ok"));
        return this;
    }

    /** A number from INFO. */
    public long statistic(String name) {
        return Long.parseLong(commands().info("all").replaceFirst("(?s).*\\b" + name + "[:=](\\d+).*", "$1"));
    }

    /** How many scripts clients have called. */
    public long scriptCalls() {
        return Pattern.compile("cmdstat_evalsha:calls=(\\d+)")
                .matcher(commands().info("commandstats"))
                .results()
                .mapToLong(calls -> Long.parseLong(calls.group(1)))
                .sum();
    }

    @Override
    public void close() {
        stop();
    }

    private Running process(String... arguments) {
        List<String> command = new ArrayList<>(List.of("redis-server"));
        command.addAll(List.of(arguments));
        command.addAll(List.of("--port", "" + port, "--bind", Loopback.HOST));
        if (!command.contains("--sentinel")) {
            command.addAll(List.of("--save", "", "--repl-diskless-sync-delay", "0"));
        }
        Process process = Processes.start(command.toArray(String[]::new));
        return new Running() {
            @Override
            public void pause(boolean paused) {
                Processes.signal(process, paused ? "STOP" : "CONT");
            }

            @Override
            public void kill() {
                process.destroyForcibly().onExit().join();
            }
        };
    }

    private Running container() {
        GenericContainer<?> container = new GenericContainer<>("redis:7.4-alpine").withExposedPorts(6379);
        container.setPortBindings(List.of(Loopback.HOST + ":" + port + ":6379"));
        container.start();
        return new Running() {
            @Override
            public void pause(boolean paused) {
                var docker = container.getDockerClient();
                (paused
                                ? docker.pauseContainerCmd(container.getContainerId())
                                : docker.unpauseContainerCmd(container.getContainerId()))
                        .exec();
            }

            @Override
            public void kill() {
                container.stop();
            }
        };
    }
}
