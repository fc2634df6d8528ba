package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.MemoryMapStore;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.request.Caller;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What the release that extended format version 1 stored. The README beside its files says how it was made. */
public final class ExtendedData {
    public static final Path DIRECTORY = ReleasedData.DIRECTORY.resolveSibling("format-1-extended");
    private static final JsonNode REDIS = JsonMapper.shared().readTree(DIRECTORY.resolve("redis.json"));

    /** When Redis was copied. */
    public static final Instant TIME = Instant.EPOCH.plus(REDIS.get("time").asLong(), ChronoUnit.MICROS);

    public static final Instant HUNDREDTH_OF_THE_LOG =
            Instant.parse(REDIS.get("hundredthOfTheLog").asString());
    public static final Policy POLICY =
            PolicyLoader.load(DIRECTORY.resolve("policies")).orThrow();
    public static final Caller ACME = POLICY.enrol(Caller.ofKey("acme", "pro", "ci"));

    private ExtendedData() {}

    public static Map<String, byte[]> strings() {
        return ReleasedData.stringsIn(REDIS);
    }

    /** A store that has the hashes. */
    public static MapStore maps() {
        MapStore maps = new MemoryMapStore(100);
        REDIS.get("hashes")
                .forEachEntry((key, hash) -> hash.forEachEntry((field, value) -> maps.putAll(
                                key.replace("sluice:1:", ""), Map.of(field, value.asString()), Duration.ofDays(1))
                        .block()));
        return maps;
    }

    public static Charge chargeOf(String name) {
        List<Limit> limits = new ArrayList<>(POLICY.limitsOf(ACME));
        POLICY.align(limits, ACME);
        Limit limit =
                limits.stream().filter(one -> one.name().equals(name)).findAny().orElseThrow();
        return new Charge(limit, Counter.of(limit, "acme", List.of("tenant", "acme")), 1);
    }

    public static StoreResult read(DrivenStore store, String limit, Instant time) {
        return store.runAt(
                        ChronoUnit.MICROS.between(Instant.EPOCH, time),
                        List.of(new Operation.Inspect(chargeOf(limit), false)))
                .get(0);
    }

    /** Fails unless a store has the monthly counter, whose period ends at midnight in Tokyo on the 15th. */
    public static void assertTheMonth(DrivenStore store) {
        Instant end = Instant.parse("2027-01-14T15:00:00Z");
        assertThat(read(store, "monthly", end.minusSeconds(1)).used()).isEqualTo(3);
        assertThat(read(store, "monthly", end)).returns(0L, StoreResult::used).returns(3L, StoreResult::lastMonth);
    }
}
