package dev.sluice.internal.billing;

import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.OwnNumbers;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The numbers that callers have brought, as the directory stores them. */
public record SeenNumbers(String from, Map<String, String> limits) {

    /** Null if there are none. */
    static @Nullable SeenNumbers of(OwnNumbers numbers) {
        Origin origin = numbers.origin();
        return origin == null ? null : new SeenNumbers(origin.file(), numbers);
    }

    public static OwnNumbers read(@Nullable SeenNumbers seen) {
        return seen == null
                ? OwnNumbers.NONE
                : seen.limits instanceof OwnNumbers known
                        ? known
                        : OwnNumbers.read(seen.limits, Origin.ofData(seen.from));
    }
}
