package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.Processes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The built jar, running as a process of its own. */
final class Jar implements AutoCloseable {

    static final String FIND_LEAKS = "--spring.netty.leak-detection=paranoid";

    private static final Pattern LISTENING =
            Pattern.compile("Listening on port (\\d+); health and metrics on port (\\d+)");

    private final Path log;
    private final Process process;

    Jar(Path directory, String... arguments) throws IOException {
        this(directory, Map.of(), arguments);
    }

    Jar(Path directory, Map<String, String> environment, String... arguments) throws IOException {
        this(ClassCache.command(), directory, environment, arguments);
    }

    Jar(List<String> java, Path directory, Map<String, String> environment, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(java);
        command.addAll(List.of(arguments));
        log = Files.createTempFile(directory, "sluice", ".log");
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        builder.environment().putAll(environment);
        process = Processes.start(builder);
    }

    /** {@code sluice run} on free loopback ports. */
    static Jar run(Path directory, String... arguments) throws IOException {
        return run(directory, Map.of(), arguments);
    }

    static Jar run(Path directory, Map<String, String> environment, String... arguments) throws IOException {
        return new Jar(directory, environment, onLoopback(arguments));
    }

    static String[] onLoopback(String... arguments) {
        Stream<String> loopback = Stream.of(
                "run",
                "--server.port=0",
                "--server.address=" + Loopback.HOST,
                "--management.server.port=" + Loopback.freePort(),
                "--management.server.address=" + Loopback.HOST);
        return Stream.concat(loopback, Stream.of(arguments)).toArray(String[]::new);
    }

    Client client() {
        return new Client(Integer.parseInt(awaitOutput(LISTENING).group(1)));
    }

    Client management() {
        return new Client(Integer.parseInt(awaitOutput(LISTENING).group(2)));
    }

    long fallbackDecisions() {
        return metric("sluice.fallback.decisions");
    }

    /** A detail of the store's health, such as its state or its breaker. */
    String store(String detail) {
        return management()
                .send("GET /actuator/health")
                .json()
                .at("/components/sluice/details/" + detail)
                .asString();
    }

    /** The value of a gauge. */
    long metric(String name) {
        return management()
                .send("GET /actuator/metrics/" + name)
                .json()
                .at("/measurements/0/value")
                .asLong();
    }

    /** Fails if it has logged a stack trace or, under {@link #FIND_LEAKS}, has leaked a buffer. */
    void assertCalm() throws IOException {
        collectGarbage();
        // Netty reports a leak at the next allocation after the collection.
        await().until(() -> metric("sluice.buffered") == 0);
        assertThat(output()).doesNotContain("LEAK", "\tat ", "ERROR");
    }

    long liveHeapMegabytes() throws IOException {
        collectGarbage();
        return metric("jvm.memory.used?tag=area:heap") >> 20;
    }

    private void collectGarbage() throws IOException {
        Processes.outputOf(
                Path.of(System.getProperty("java.home"), "bin", "jcmd").toString(), "" + process.pid(), "GC.run");
    }

    void signal(String name) {
        Processes.signal(process, name);
    }

    Matcher awaitOutput(Pattern pattern) {
        await().atMost(Duration.ofMinutes(2))
                .pollDelay(Duration.ZERO)
                .until(() -> !process.isAlive() || pattern.matcher(output()).find());
        Matcher found = pattern.matcher(output());
        assertThat(found.find()).as(output()).isTrue();
        return found;
    }

    int exitCode() throws InterruptedException {
        assertThat(process.waitFor(1, TimeUnit.MINUTES)).as("has ended").isTrue();
        return process.exitValue();
    }

    String output() {
        try {
            return Files.readString(log);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
