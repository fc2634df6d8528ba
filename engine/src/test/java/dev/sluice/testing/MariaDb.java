package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.springframework.util.FileSystemUtils;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.images.builder.Transferable;

/** A real MariaDB on a free port: in a container where Docker answers, else a {@code mariadbd} process. */
public final class MariaDb implements AutoCloseable {
    private static final String SET_UP = """
            CREATE DATABASE IF NOT EXISTS sluice;
            CREATE USER IF NOT EXISTS sluice@'%' IDENTIFIED BY 'p@ss';
            GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON sluice.* TO sluice@'%';
            GRANT PROCESS ON *.* TO sluice@'%';
            """;

    private final int port = Loopback.freePort();
    private final AutoCloseable running;

    public MariaDb() {
        try {
            running = DockerClientFactory.instance().isDockerAvailable() ? container() : process("");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** One that also takes TLS. */
    public MariaDb(Certificate certificate) throws IOException {
        running = process(" --ssl-cert=" + certificate.file() + " --ssl-key=" + certificate.key());
    }

    public int port() {
        return port;
    }

    /** The properties that lead a gateway to it, through this port. */
    public static String[] settings(String driver, int port) {
        return new String[] {
            "sluice.store=sql",
            "spring.r2dbc.url=r2dbc:" + driver + "://" + Loopback.HOST + ":" + port + "/sluice",
            "spring.r2dbc.username=sluice",
            "spring.r2dbc.password=p@ss"
        };
    }

    @Override
    public void close() throws Exception {
        running.close();
    }

    private AutoCloseable process(String options) throws IOException {
        Path directory = Files.createTempDirectory("mariadb");
        Path log = directory.resolve("log");
        // A server deletes the temporary tables that it finds, so each gets a folder of its own for them.
        String common = "--no-defaults --datadir=%1$s/data --tmpdir=%1$s --user=%2$s --innodb-log-file-size=16M"
                .formatted(directory, System.getProperty("user.name"));
        Processes.outputOf(("mariadb-install-db " + common + " --skip-test-db --force").split(" "));
        Process process = Processes.start(new ProcessBuilder(
                        "mariadbd %s --port=%d --bind-address=%s --socket=%s/socket --skip-name-resolve --init-file=%s%s"
                                .formatted(
                                        common,
                                        port,
                                        Loopback.HOST,
                                        directory,
                                        Files.writeString(directory.resolve("init.sql"), SET_UP),
                                        options)
                                .split(" "))
                .redirectErrorStream(true)
                .redirectOutput(log.toFile()));
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(Files.readString(log)).contains("ready for connections"));
        return () -> {
            process.destroyForcibly().onExit().join();
            FileSystemUtils.deleteRecursively(directory);
        };
    }

    private AutoCloseable container() {
        GenericContainer<?> container = new GenericContainer<>("mariadb:11.4")
                .withEnv("MARIADB_RANDOM_ROOT_PASSWORD", "1")
                .withCopyToContainer(Transferable.of(SET_UP), "/docker-entrypoint-initdb.d/init.sql")
                .withExposedPorts(3306)
                .waitingFor(Wait.forLogMessage(".*port: 3306.*", 1));
        container.setPortBindings(List.of(Loopback.HOST + ":" + port + ":3306"));
        container.start();
        return container;
    }
}
