package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.io.TempDir;

/** Times the client against the built jar, and prints the figures. {@code bin/drills} runs it. */
class ClientDrill {
    /** The burst lets 20 through at once, and the other 180 take nine seconds. */
    private static final Duration MIN = Duration.ofSeconds(9);

    @RepeatedTest(3)
    void twoHundredCalls(@TempDir Path directory) throws IOException {
        ClientIT.Run run = ClientIT.callAt20PerSecond(directory, 200);

        System.out.printf(
                "DRILL %d ms for a least of %d; %d refusals%n", run.took().toMillis(), MIN.toMillis(), run.refusals());
        assertThat(run.statuses()).containsOnly(200);
    }
}
