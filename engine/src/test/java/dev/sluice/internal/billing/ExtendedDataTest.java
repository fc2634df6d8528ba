package dev.sluice.internal.billing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.events.Events;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.limiter.LocalRateLimiter;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.MemoryKeyValueStore;
import dev.sluice.internal.store.MemoryMapStore;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.Receipt;
import dev.sluice.internal.time.VirtualLoop;
import dev.sluice.testing.ExtendedData;
import dev.sluice.testing.ReleasedData;
import dev.sluice.testing.ScriptedCall;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import reactor.core.scheduler.Schedulers;

/** What the release that extended format version 1 kept beside its counters. */
class ExtendedDataTest {
    private final Charge monthly = ExtendedData.chargeOf("monthly");

    @Test
    void theDirectoryHasItsTenantsCountersAndResets() {
        TenantDirectory directory = new TenantDirectory(
                ExtendedData.maps(), InstantSource.fixed(ExtendedData.TIME), Schedulers.immediate());

        assertThat(directory.accounts().collectList().block())
                .containsExactlyInAnyOrder(
                        new Account("acme", "pro", ZoneId.of("Asia/Tokyo"), 15, true, null),
                        new Account("gone", "pro", null, null, true, null));
        assertThat(directory
                        .countersOf("gone", directory.monthsInUse().block())
                        .collectList()
                        .block())
                .singleElement()
                .returns("monthly", MonthlyCounter::limit)
                .returns(10L, MonthlyCounter::capacity);
        assertThat(directory.resets().block().get(monthly.counter().id()))
                .singleElement()
                .returns("2026-12", MonthlyReset::period)
                .returns(BigDecimal.valueOf(4), MonthlyReset::used);
    }

    @Test
    void anEventThatWasClaimedIsNotRaisedAgain() {
        assertThat(eventsWith(new MemoryMapStore(100)))
                .singleElement()
                .asString()
                .contains("quota.warning");
        assertThat(eventsWith(ExtendedData.maps())).isEmpty();
    }

    @Test
    void theFormerKeysOfFormatVersionOneAreKnown() {
        MemoryKeyValueStore documents = new MemoryKeyValueStore();
        documents
                .write("keys", ReleasedData.redis().get("sluice:1:keys"), Duration.ofDays(1))
                .block();

        assertThat(FormerKeys.read(documents, Schedulers.immediate()).block())
                .containsEntry("gone", List.of(new FormerKeys.Seen("gone", "old", "pro")));
    }

    @Test
    void aReceiptTellsWhatItsCallDid() {
        byte[] stored = ExtendedData.strings().get("sluice:1:receipt.FAdxCkEU5J1");

        assertThat(LongStream.range(1, 1000)
                        .mapToObj(call -> new Receipt("", call).outcomeIn(stored))
                        .filter(Objects::nonNull))
                .singleElement()
                .returns(1, Receipt.Outcome::charges)
                .returns(Set.of(), Receipt.Outcome::exceeded);
    }

    /** The events of three requests, in the period of the stored data. */
    private List<String> eventsWith(MapStore claims) {
        VirtualLoop loop = new VirtualLoop();
        long then = ChronoUnit.MICROS.between(Instant.EPOCH, ExtendedData.TIME);
        RateLimiter limiter = new LocalRateLimiter(new MemoryStore(10, () -> then));
        List<String> events = new ArrayList<>();
        try (QuotaWatch watch = new QuotaWatch(
                limiter,
                claims,
                loop.clock(),
                new Events(new SimpleMeterRegistry(), null, events::add),
                Schedulers.immediate())) {
            Engine engine = new Engine(
                    () -> ExtendedData.POLICY, () -> Interventions.NONE, limiter, List.of(watch), loop.clock());
            for (int i = 0; i < 3; i++) {
                new ScriptedCall(engine, loop, "acme", 1).start(LimitChain.of(Set.of(Layer.KEY), List.of()), () -> {});
            }
        }
        return events;
    }
}
