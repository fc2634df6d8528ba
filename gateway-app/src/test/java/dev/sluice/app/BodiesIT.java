package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A short run of the traffic of {@link BodiesDrill}, with Netty looking for leaks. */
class BodiesIT {

    @Test
    void everyBodyArrivesWholeAndOnlyWhereItBelongs(@TempDir Path directory) throws Exception {
        try (TaggedTraffic traffic = new TaggedTraffic(directory, Jar.FIND_LEAKS)) {
            assertThat(traffic.run(1, 1000).get("200")).isGreaterThan(900);
        }
    }
}
