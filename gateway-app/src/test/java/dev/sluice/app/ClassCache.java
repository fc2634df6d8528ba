package dev.sluice.app;

import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import org.springframework.util.StringUtils;

/** The built jar, extracted as in the image, with a cache of its classes. That halves the time that it takes to start. */
final class ClassCache {

    private static final Path JAR = Path.of("target/sluice.jar").toAbsolutePath();
    private static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();
    private static final List<String> OPTIONS =
            List.of(StringUtils.tokenizeToStringArray(System.getProperty("test.jvm", ""), " "));

    private ClassCache() {}

    /** The command that runs the jar. The drills have no options for the JVM, and run the jar as it is. */
    static synchronized List<String> command() throws IOException {
        if (OPTIONS.isEmpty()) {
            return List.of(JAVA, "-Xmx256m", "-jar", JAR.toString());
        }
        Path directory = JAR.resolveSibling(
                "class-cache-" + Files.getLastModifiedTime(JAR).toMillis());
        Path cache = directory.resolve("classes.jsa");
        try (FileChannel lock = FileChannel.open(
                JAR.resolveSibling("class-cache.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            // Other test processes wait here until the first has built it.
            lock.lock();
            if (!Files.exists(cache)) {
                build(directory, cache);
            }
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
        List<String> training = java(
                directory, "-XX:ArchiveClassesAtExit=" + cache, "-Xlog:cds=off", "-Dspring.context.exit=onRefresh");
        String nowhere = Loopback.HOST + ":" + Loopback.freePort();
        training.addAll(List.of(
                "run",
                "--upstream=http://" + nowhere,
                "--redis=redis://" + nowhere,
                "--policies=../policies/examples/starter",
                "--sluice.admin.token=for-training-only"));
        Processes.outputOf(training.toArray(String[]::new));
    }

    private static List<String> java(Path directory, String... more) {
        List<String> command = new ArrayList<>(List.of(JAVA, "-Xmx256m"));
        command.addAll(OPTIONS);
        command.addAll(List.of(more));
        command.addAll(List.of("-jar", directory.resolve("sluice.jar").toString()));
        return command;
    }
}
