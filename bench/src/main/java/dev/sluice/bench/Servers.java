package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.autoconfigure.SluiceAutoConfiguration;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.FileSystemUtils;
import tools.jackson.databind.json.JsonMapper;

/** The processes of one run, all on loopback. They end with this program. */
public final class Servers {

    /** A process that listens on a port, with any others that belong to it. */
    public record Server(List<Process> processes, int port, Duration timeToListen) {

        Server(List<Process> processes, int port) {
            this(processes, port, Duration.ZERO);
        }

        Duration cpu() {
            return processes.stream()
                    .map(process -> process.info().totalCpuDuration().orElseThrow())
                    .reduce(Duration.ZERO, Duration::plus);
        }

        /** What a JVM's heap holds after a full collection. */
        long liveHeapMegabytes() throws IOException {
            Process jcmd = new ProcessBuilder(
                            Contender.jdkTool("jcmd"), "" + processes.get(0).pid(), "GC.class_histogram")
                    .start();
            String histogram = new String(jcmd.getInputStream().readAllBytes(), UTF_8).strip();
            return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1)) >> 20;
        }
    }

    static final String FALLBACKS = "/actuator/metrics/sluice.fallback.decisions";

    private static final Duration TO_START = Duration.ofMinutes(2);

    private final Path directory = Files.createTempDirectory("sluice-bench");
    private final List<Process> processes = new CopyOnWriteArrayList<>();
    private final Map<Contender, Integer> managementPorts = new EnumMap<>(Contender.class);
    private final Server upstream;
    private final Server redis;
    private @Nullable Server database;
    private @Nullable Server cluster;

    public Servers() throws IOException, InterruptedException {
        Runtime.getRuntime().addShutdownHook(new Thread(this::stop));
        int upstreamPort = freePort();
        upstream = nginx(Contender.NGINX, upstreamPort, upstreamPort, 0);
        redis = redis(List.of());
    }

    Server storeOf(Contender contender) {
        return contender == Contender.SQL
                ? requireNonNull(database)
                : contender.isOnCluster() ? requireNonNull(cluster) : redis;
    }

    Server start(Contender contender, List<String> more) throws IOException, InterruptedException {
        if (contender == Contender.SQL) {
            database = mariaDb();
        }
        if (contender.isOnCluster() && cluster == null) {
            cluster = cluster();
        }
        int managementPort = freePort();
        managementPorts.put(contender, managementPort);
        int port = freePort();
        Server gateway = contender.isNginx()
                ? nginx(contender, port, upstream.port(), redis.port())
                : start(
                        Stream.concat(
                                        contender
                                                .command(
                                                        port,
                                                        managementPort,
                                                        upstream.port(),
                                                        storeOf(contender).port(),
                                                        directory)
                                                .stream(),
                                        more.stream())
                                .toList(),
                        contender == Contender.ACQUIRING ? managementPort : port);

        return contender == Contender.DECIDING ? nginxAsking(gateway) : gateway;
    }

    /** NGINX on the shipped configuration, as one process. It cannot fail open, so that every request is decided. */
    private Server nginxAsking(Server sluice) throws IOException, InterruptedException {
        int port = freePort();
        String config = Files.readString(Path.of("proxies/nginx.conf"))
                .replace(":8080", ":" + sluice.port())
                .replace(":3000", ":" + upstream.port())
                .replace(
                        "listen 8000;",
                        "listen 127.0.0.1:" + port
                                + "; access_log off; keepalive_requests 100000000; proxy_buffers 16 4k;")
                .replace("error_page 502 504 = @unchecked;", "");
        Server nginx = start(
                List.of(
                        "nginx",
                        "-p",
                        directory.toString(),
                        "-c",
                        write(".conf", config).toString(),
                        "-e",
                        "stderr",
                        "-g",
                        "daemon off; master_process off; pid asking.pid;"),
                port);
        return new Server(List.of(sluice.processes().get(0), nginx.processes().get(0)), port);
    }

    /** Starts {@code sluice.jar} on the Redis, with these policy files by name and more arguments. */
    public Server startJar(String heap, Map<String, String> files, List<String> arguments)
            throws IOException, InterruptedException {
        int port = freePort();
        int managementPort = freePort();
        managementPorts.put(Contender.SHIPPED, managementPort);
        Path policies = Files.createTempDirectory(directory, "policies");
        for (Map.Entry<String, String> file : files.entrySet()) {
            Files.writeString(policies.resolve(file.getKey()), file.getValue());
        }
        List<String> command = new ArrayList<>(List.of(
                Contender.jdkTool("java"),
                "-Xmx" + heap,
                "-jar",
                Contender.JAR,
                "run",
                "--policies=" + policies,
                "--redis=redis://127.0.0.1:" + redis.port(),
                "--port=" + port,
                "--server.address=127.0.0.1",
                "--management.server.port=" + managementPort,
                "--management.server.address=127.0.0.1"));
        command.addAll(arguments);
        return start(command, port);
    }

    /** Starts a default Spring Cloud Gateway without Sluice, with one more configuration class. */
    public Server startHost(Class<?> configuration, List<String> arguments) throws IOException, InterruptedException {
        int port = freePort();
        List<String> command = new ArrayList<>(List.of(
                Contender.jdkTool("java"),
                "-Xmx1g",
                "-cp",
                System.getProperty("java.class.path"),
                HostGateway.class.getName(),
                "--spring.main.sources=" + configuration.getName(),
                "--spring.autoconfigure.exclude=" + SluiceAutoConfiguration.class.getName(),
                "--logging.level.root=off",
                "--server.address=127.0.0.1",
                "--server.port=" + port));
        command.addAll(arguments);
        return start(command, port);
    }

    /** Throws if a Sluice gateway has made any decision without its store. */
    void requireNoFallback(Contender contender, Server gateway) throws IOException {
        int port = contender.isJar() ? requireNonNull(managementPorts.get(contender)) : gateway.port();
        try (InputStream metric =
                URI.create("http://127.0.0.1:" + port + FALLBACKS).toURL().openStream()) {
            if (JsonMapper.shared().readTree(metric).findValue("value").asLong() > 0) {
                throw new IllegalStateException(contender + " fell back, so its figures are not those of its store");
            }
        }
    }

    /** A copy of a resource, in a file for another program to read. */
    Path file(String resource, UnaryOperator<String> edit) throws IOException {
        String text = new ClassPathResource(resource, Servers.class).getContentAsString(UTF_8);
        return write(resource, edit.apply(text));
    }

    public Path write(String suffix, String text) throws IOException {
        return Files.writeString(Files.createTempFile(directory, null, suffix), text);
    }

    private Server redis(List<String> options) throws IOException, InterruptedException {
        int port = freePort();
        List<String> command = new ArrayList<>(List.of(
                "redis-server",
                "--port",
                "" + port,
                "--bind",
                "127.0.0.1",
                "--save",
                "",
                "--dir",
                directory.toString()));
        command.addAll(options);
        return start(command, port);
    }

    /** Three primaries. A node refuses commands for its first two seconds, which a gateway takes to start anyway. */
    private Server cluster() throws IOException, InterruptedException {
        List<Server> nodes = new ArrayList<>();
        List<String> create = new ArrayList<>(List.of("redis-cli", "--cluster-yes", "--cluster", "create"));
        for (int node = 0; node < 3; node++) {
            nodes.add(redis(List.of(
                    "--cluster-enabled",
                    "yes",
                    "--cluster-port",
                    "" + freePort(),
                    "--cluster-config-file",
                    node + ".conf")));
            create.add("127.0.0.1:" + nodes.get(node).port());
        }
        int status = new ProcessBuilder(create)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start()
                .waitFor();
        if (status != 0) {
            throw new IllegalStateException("The cluster could not be formed");
        }
        return new Server(
                nodes.stream().flatMap(node -> node.processes().stream()).toList(),
                nodes.get(0).port());
    }

    /** Starts MariaDB with its default settings, so every commit waits for the disk. */
    private Server mariaDb() throws IOException, InterruptedException {
        List<String> common = List.of(
                "--no-defaults",
                "--datadir=" + directory.resolve("mariadb"),
                "--user=" + System.getProperty("user.name"));
        new ProcessBuilder(Stream.of(List.of("mariadb-install-db"), common, List.of("--skip-test-db", "--force"))
                        .flatMap(List::stream)
                        .toList())
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start()
                .waitFor();
        Path setUp = Files.writeString(
                directory.resolve("init.sql"),
                "CREATE DATABASE bench;\nCREATE USER bench@'%';\nGRANT ALL ON bench.* TO bench@'%';\n");
        int port = freePort();
        List<String> own = List.of(
                "--port=" + port,
                "--bind-address=127.0.0.1",
                "--socket=" + directory.resolve("socket"),
                "--init-file=" + setUp);
        return start(
                Stream.of(List.of("mariadbd"), common, own)
                        .flatMap(List::stream)
                        .toList(),
                port);
    }

    private Server nginx(Contender contender, int port, int upstreamPort, int redisPort)
            throws IOException, InterruptedException {
        Path config = file(
                contender == Contender.NGINX ? "nginx.conf" : "nginx-lua.conf",
                text -> text.replace("@REDIS@", "" + redisPort)
                        .replace("@TUNED@", "" + (contender == Contender.LUA_TUNED))
                        .replace("@PORT@", "" + port)
                        .replace("@UPSTREAM@", "" + upstreamPort)
                        .replace("@KILOBYTE@", "x".repeat(1024))
                        .replace("@LARGE@", "$kilobyte".repeat(32)));
        return start(List.of("nginx", "-p", directory.toString(), "-c", config.toString()), port);
    }

    private Server start(List<String> command, int port) throws IOException, InterruptedException {
        Path log = directory.resolve(port + ".log");
        Process process = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        processes.add(process);
        for (long start = System.nanoTime();
                process.isAlive() && System.nanoTime() - start < TO_START.toNanos();
                Thread.sleep(100)) {
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
                return new Server(List.of(process), socket.getPort(), Duration.ofNanos(System.nanoTime() - start));
            } catch (IOException notYet) {
                // It is still starting.
            }
        }
        throw new IllegalStateException(command.get(0) + " did not start:\n" + Files.readString(log));
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    private void stop() {
        processes.forEach(process -> process.destroyForcibly().onExit().join());
        FileSystemUtils.deleteRecursively(directory.toFile());
    }
}
