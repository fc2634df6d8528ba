package dev.sluice.app;

import dev.sluice.testing.Processes;
import dev.sluice.testing.RedisServer;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.util.StringUtils;

/** The built jar, extracted as in the image, with a cache of its classes. That halves the time that it takes to start. */
final class ClassCache {

    private static final Path JAR = Path.of("target/sluice.jar").toAbsolutePath();
    private static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();
    private static final List<String> OPTIONS =
            List.of(StringUtils.tokenizeToStringArray(System.getProperty("test.jvm", ""), " "));

    private static final String TOKEN = "for-training-only";

    private ClassCache() {}

    /** The command that runs the jar. The drills have no options for the JVM, and run the jar as it is. */
    static synchronized List<String> command() throws IOException {
        if (OPTIONS.isEmpty()) {
            return List.of(JAVA, "-Xmx256m", "-jar", JAR.toString());
        }
        // A reproducible build gives every jar the same time of modification.
        Path directory =
                JAR.resolveSibling("class-cache-" + ((FileTime) Files.getAttribute(JAR, "unix:ctime")).toMillis());
        Path cache = directory.resolve("classes.jsa");
        if (!Files.exists(cache)) {
            build(directory, cache);
        }
        return java(directory, "-XX:SharedArchiveFile=" + cache);
    }

    private static void build(Path directory, Path cache) throws IOException {
        Processes.outputOf(
                JAVA,
                "-Djarmode=tools",
                "-jar",
                JAR.toString(),
                "extract",
                "--force",
                "--destination",
                directory.toString());
        try (RedisServer redis = RedisServer.started();
                Upstream upstream = new Upstream();
                Jar training = new Jar(
                        java(directory, "-XX:ArchiveClassesAtExit=" + cache, "-Xlog:cds=off"),
                        directory,
                        Map.of("SLUICE_ADMIN_TOKEN", TOKEN),
                        Jar.onLoopback(
                                "--upstream=" + upstream.url(),
                                "--redis=" + redis.url(),
                                "--policies="
                                        + Path.of("../policies/examples/starter")
                                                .toAbsolutePath(),
                                "--sluice.access-log.enabled=true"))) {
            training.client().statuses(30, "POST /login");
            Stream.of("health", "prometheus", "metrics/sluice.buffered", "sluice/status", "sluice/top")
                    .forEach(path -> training.management()
                            .with("Authorization: Bearer " + TOKEN)
                            .send("GET /actuator/" + path));
            training.signal("TERM");
            training.exitCode();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static List<String> java(Path directory, String... more) {
        List<String> command = new ArrayList<>(List.of(JAVA, "-Xmx256m"));
        command.add("-Dsluice.edge.warm-up=0");
        command.addAll(OPTIONS);
        command.addAll(List.of(more));
        command.addAll(List.of("-jar", directory.resolve("sluice.jar").toString()));
        return command;
    }
}
