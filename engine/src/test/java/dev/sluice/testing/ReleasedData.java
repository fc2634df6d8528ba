package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.request.Caller;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What the first release stored. The README beside its files says how it was made. */
public final class ReleasedData {

    public static final Path DIRECTORY = Path.of("../engine/src/test/resources/format-1");

    /** What the tenant acme had used of each limit. */
    private static final Map<String, Long> USED = Map.of(
            "token-bucket",
            3L,
            "leaky-bucket",
            1L,
            "fixed-window",
            3L,
            "monthly",
            3L,
            "sliding-window",
            3L,
            "sliding-log",
            3L,
            "in-flight",
            1L,
            "blocking",
            1L);

    private static final JsonNode REDIS = JsonMapper.shared().readTree(DIRECTORY.resolve("redis.json"));

    private ReleasedData() {}

    /** When Redis was copied, in microseconds. */
    public static long time() {
        return REDIS.get("time").asLong();
    }

    public static Map<String, byte[]> redis() {
        return stringsIn(REDIS);
    }

    static Map<String, byte[]> stringsIn(JsonNode copy) {
        return copy.get("values")
                .propertyStream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        entry -> Base64.getDecoder().decode(entry.getValue().asString())));
    }

    public static Policy policy() {
        return PolicyLoader.load(DIRECTORY.resolve("policies")).orThrow();
    }

    /** Fails unless a store that has its counters tells the same of them as it would have then. */
    public static void assertCounters(DrivenStore store, long time) {
        Map<String, StoreResult> found = new HashMap<>();
        for (Limit limit : policy().limitsOf(Caller.ofKey("acme", "pro", "ci"))) {
            Counter counter = Counter.of(
                    limit, "acme", limit.name().equals("monthly") ? List.of("tenant", "acme") : List.of("key", "ci"));
            found.put(
                    limit.name(),
                    store.runAt(time, List.of(new Operation.Inspect(new Charge(limit, counter, 1), false)))
                            .get(0));
        }
        assertThat(found)
                .allSatisfy((name, result) -> assertThat(result.used()).as(name).isEqualTo(USED.get(name)))
                .hasSameSizeAs(USED);
        assertThat(found.get("blocking").readings().get(0).waitMicros()).isGreaterThan(TimeUnit.MINUTES.toMicros(59));
    }
}
