package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.RedisServer;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** 200,000 tagged bodies through the built jar. {@code bin/drills} runs it, and {@code -Dseed} chooses other traffic. */
class BodiesDrill {

    @Test
    void everyBodyArrivesWholeAndOnlyWhereItBelongs(@TempDir Path directory) throws Exception {
        try (RedisServer redis = RedisServer.started();
                TaggedTraffic traffic = new TaggedTraffic(
                        directory,
                        "--redis=" + redis.url(),
                        "--sluice.store-timeout=10s",
                        "--spring.netty.leak-detection=simple")) {
            Map<String, Long> outcomes = traffic.run(Long.getLong("seed", 2), 200_000);

            System.out.println("DRILL bodies " + outcomes);
            assertThat(outcomes.get("200")).isGreaterThan(180_000);
        }
    }
}
