package dev.sluice.testing;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.load.InlineLimit;
import dev.sluice.internal.store.StoreResult;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Charges for tests that go straight to a store. */
public final class Charges {

    private Charges() {}

    /** A limit from fields such as {@code "limit=10/s burst=20"}; a first word without "=" is the rate. */
    public static Limit limit(String fields) {
        return limit(Layer.IP, fields);
    }

    public static Limit limit(Layer layer, String fields) {
        Map<String, String> arguments = new HashMap<>();
        Pattern.compile(" +")
                .splitAsStream(fields)
                .map(field -> field.split("=", 2))
                .forEach(parts -> arguments.put(parts.length == 1 ? "limit" : parts[0], parts[parts.length - 1]));
        return new InlineLimit(layer, arguments, "test").on("test", "test", null);
    }

    /** A limit under any algorithm that admits so many at once. */
    public static Limit of(Algorithm algorithm, long count, String period) {
        return limit(fields(algorithm, count, period));
    }

    public static String fields(Algorithm algorithm, long count, String period) {
        return switch (algorithm) {
            case IN_FLIGHT -> "in-flight=" + count;
            case LEAKY_BUCKET -> "limit=" + count + "/" + period + " algorithm=" + algorithm + " queue=" + (count - 1);
            default -> "limit=" + count + "/" + period + " algorithm=" + algorithm;
        };
    }

    public static Charge charge(String fields, String subject) {
        return charge(limit(fields), subject, 1);
    }

    public static Charge charge(Limit limit, String subject, long cost) {
        return new Charge(limit, Counter.of(limit, null, List.of(subject)), cost);
    }

    /** Whether no counter was exceeded, not even a shadow one. */
    public static boolean allFit(StoreResult result) {
        return result.readings().stream().noneMatch(Reading::isExceeded);
    }
}
