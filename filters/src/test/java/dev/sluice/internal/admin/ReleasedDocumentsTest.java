package dev.sluice.internal.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.reload.LivePolicy;
import dev.sluice.internal.replicas.InterventionSync;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.store.MemoryKeyValueStore;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import dev.sluice.testing.ReleasedData;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the first release kept in the store beside its counters. */
class ReleasedDocumentsTest {

    private final Instant then = Instant.EPOCH.plus(ReleasedData.time(), ChronoUnit.MICROS);
    private final MemoryKeyValueStore documents = new MemoryKeyValueStore();

    @BeforeEach
    void store() {
        ReleasedData.redis()
                .forEach((key, value) -> documents
                        .write(key.replace("sluice:1:", ""), value, Duration.ofDays(1))
                        .block());
    }

    @Test
    void blocksAndOverridesHold() {
        InterventionSync sync = new InterventionSync(documents, InstantSource.fixed(then));
        sync.share();
        Caller globex = Caller.ofKey("globex", "pro", "ci");
        List<Limit> limits = new ArrayList<>(ReleasedData.policy().limitsOf(globex));
        sync.current().override(limits, globex, then);

        assertThat(limits)
                .filteredOn(limit -> limit.quota().count() == 99)
                .map(Limit::name)
                .containsExactly("monthly");
        assertThat(sync.current()
                        .blockOn(
                                ClientAddress.of(Addresses.range("203.0.113.7"), 64, false),
                                globex,
                                Policy.EMPTY,
                                then))
                .returns("flood", Intervention::reason)
                .returns("on-call", Intervention::operator);
    }

    @Test
    void eachTenantOfAFileHasItsLastGoodVersion(@TempDir Path directory) throws IOException {
        Files.copy(ReleasedData.DIRECTORY.resolve("policies/platform.yaml"), directory.resolve("platform.yaml"));
        Files.writeString(directory.resolve("tenants.yaml"), "tenant: [");
        try (BackgroundScheduler scheduler = new BackgroundScheduler();
                LivePolicy live = new LivePolicy(
                                Visibility.FULL, documents, TimeSource.system(), scheduler, new SimpleMeterRegistry())
                        .watching(directory)) {
            assertThat(List.of("acme", "globex"))
                    .allSatisfy(key ->
                            assertThat(live.current().ownerOf(key, then)).isEqualTo(Caller.ofKey(key, "pro", "ci")));
        }
    }
}
