package dev.sluice.internal.replicas;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Target;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

/** Two replicas, on documents that a test can lose or roll back. */
class InterventionSyncTest {
    private static final Instant NOW = Instant.parse("2027-01-15T12:00:00Z");
    private static final ClientAddress ADDRESS = ClientAddress.of(Addresses.range("203.0.113.7"), 64, false);
    private static final Caller ACME = Caller.ofKey("acme", "pro", "ci");

    private final Map<String, byte[]> stored = new ConcurrentHashMap<>();
    private long bytesRead;
    private final KeyValueStore documents = new KeyValueStore() {
        @Override
        public Mono<byte[]> read(String name) {
            return Mono.justOrEmpty(stored.get(name)).doOnNext(content -> bytesRead += content.length);
        }

        @Override
        public Mono<Void> write(String name, byte[] content, Duration lifetime) {
            return Mono.fromRunnable(() -> stored.put(name, content));
        }
    };

    private final InterventionSync one = new InterventionSync(documents, InstantSource.fixed(NOW));

    private final InterventionSync other = new InterventionSync(documents, InstantSource.fixed(NOW));

    @Test
    void aWriteThatIsLostIsMadeUpFor() {
        one.post(block("acme", Duration.ofHours(1)));
        stored.clear();
        other.post(block("globex", Duration.ofHours(1)));

        one.share();
        other.share();

        assertThat(one.current().inForce(NOW)).hasSize(2);
        assertThat(other.current().inForce(NOW)).hasSize(2);
    }

    @Test
    void whatIsLiftedDoesNotComeBackWithAnOldCopy() {
        Intervention block = block("acme", Duration.ofDays(1));
        one.post(block);
        Map<String, byte[]> old = Map.copyOf(stored);
        other.share();
        assertThat(other.current().blockOn(ADDRESS, ACME, Policy.EMPTY, NOW)).isEqualTo(block);

        other.lift(block);
        stored.putAll(old);
        other.share();

        assertThat(other.current().blockOn(ADDRESS, ACME, Policy.EMPTY, NOW)).isNull();
        one.share();
        assertThat(one.current().blockOn(ADDRESS, ACME, Policy.EMPTY, NOW)).isNull();
    }

    @Test
    void theLaterOfTwoOnOneTargetWinsEvenIfItIsShorter() {
        one.post(block("acme", Duration.ofDays(1)));
        Intervention shorter = block("acme", Duration.ofMinutes(1));
        one.post(shorter);
        other.share();

        assertThat(other.current().inForce(NOW)).containsExactly(shorter);
    }

    @Test
    void manyLiftedBlocksLeaveASmallDocumentThatIsReadOnlyWhenItChanges() {
        Intervention lasting = block("lasting", Duration.ofDays(300));
        List<Intervention> blocks = IntStream.range(0, 200)
                .mapToObj(i -> block("t" + i, Duration.ofDays(300)))
                .toList();
        one.post(lasting);
        blocks.forEach(one::post);
        other.share();
        Map<String, byte[]> snapshot = Map.copyOf(stored);
        blocks.forEach(one::lift);
        stored.putAll(snapshot);
        one.share();
        assertThat(stored.get("interventions")).hasSizeLessThan(20_000);

        other.share();
        one.share();
        assertThat(Stream.of(one, other))
                .as("also on a replica that missed the lifting")
                .allSatisfy(
                        replica -> assertThat(replica.current().inForce(NOW)).containsExactly(lasting));

        bytesRead = 0;
        other.share();
        assertThat(bytesRead).isLessThan(100);
    }

    @Test
    void aGarbledDocumentIsReplaced() {
        one.post(block("acme", Duration.ofHours(1)));
        for (String garbage : List.of("x", "{}", "null", "{\"notices\":[{}]}")) {
            stored.clear();
            stored.put("interventions", garbage.getBytes(UTF_8));

            assertThat(one.share()).isTrue();
            assertThat(new String(stored.get("interventions"), UTF_8)).contains("acme");
        }
    }

    private static Intervention block(String tenant, Duration length) {
        Target target = Target.ofCaller(new Caller(tenant, "pro", null, null), null);
        return new Intervention(target.id(), target, null, NOW.plus(length), null, "test");
    }
}
