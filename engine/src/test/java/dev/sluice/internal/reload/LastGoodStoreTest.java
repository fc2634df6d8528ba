package dev.sluice.internal.reload;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.store.MemoryKeyValueStore;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LastGoodStoreTest {

    private static final String NAME = "last-good";

    private final MemoryKeyValueStore documents = new MemoryKeyValueStore();
    private final LastGoodStore store = new LastGoodStore(documents);

    @Test
    void theDocumentIsWrittenAgainOnlyOnceItIsLostOrDamaged(@TempDir Path directory) throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), "ip: {edge: 1/s}");
        try (BackgroundScheduler idle = new BackgroundScheduler();
                LivePolicy policy = new LivePolicy(
                                Visibility.FULL, documents, TimeSource.system(), idle, new SimpleMeterRegistry())
                        .watching(directory)) {
            byte[] first = afterTwoExchanges(policy);
            assertThat(afterTwoExchanges(policy)).isSameAs(first);

            documents.delete(NAME).block();
            assertThat(afterTwoExchanges(policy)).isEqualTo(first);

            documents.write(NAME, new byte[] {1}, Duration.ofDays(1)).block();
            assertThat(afterTwoExchanges(policy)).isEqualTo(first);
        }
    }

    /** The first exchange may write, and the second finds that there is nothing to add. */
    private byte[] afterTwoExchanges(LivePolicy policy) {
        store.exchange(policy);
        store.exchange(policy);
        return documents.read(NAME).blockOptional().orElseThrow();
    }
}
