package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.cli.Table;
import dev.sluice.testing.Processes;
import java.io.BufferedWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Times the replay of made-up Combined logs on the built jar, and prints the figures. {@code bin/drills} runs it. */
class ReplayDrill {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("dd/MMM/yyyy:HH:mm:ss Z", Locale.ENGLISH)
            .withZone(ZoneOffset.UTC);

    @TempDir
    Path directory;

    /** A thousand lines a second, up to a minute out of order, from 20,000 clients at a time who are slowly replaced. */
    @ParameterizedTest
    @ValueSource(ints = {1_000_000, 10_000_000})
    void inHalfAGigabyte(int lines) throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                ip: {spike: 10/s, hourly: {limit: 100/h, algorithm: sliding-window}}
                endpoints: {search: {match: GET /api/search/**, by: ip, limit: 3/m}}
                """);
        Random random = new Random(8);
        try (BufferedWriter log = Files.newBufferedWriter(directory.resolve("access.log"))) {
            for (int i = 0; i < lines; i++) {
                int client = i / 20 + (int) (20_000 * Math.pow(random.nextDouble(), 3));
                log.write(
                        "10." + (client >> 16) + "." + (client >> 8 & 255) + "." + (client & 255) + " - - ["
                                + TIME.format(Instant.ofEpochSecond(
                                        1_800_000_000L + i / 1000 - (i % 10 == 0 ? random.nextInt(60) : 0)))
                                + "] \"GET /api/" + (i % 3 == 0 ? "search?q=" : "items/") + random.nextInt(1_000_000)
                                + " HTTP/1.1\" 200 512 \"https://example.com/\" \"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0\"\n");
            }
        }

        long start = System.nanoTime();
        String output = Processes.outputOf(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx512m",
                "-jar",
                "target/sluice.jar",
                "replay",
                "--policies",
                directory.toString(),
                directory + "/access.log");

        System.out.printf(
                "DRILL %d ms. %s%n",
                (System.nanoTime() - start) / 1_000_000,
                output.lines().findFirst().orElseThrow());
        assertThat(output).startsWith("Of " + Table.text(lines) + " requests").doesNotContain("Skipped");
    }
}
