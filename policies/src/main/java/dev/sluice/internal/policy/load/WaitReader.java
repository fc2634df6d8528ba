package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.policy.load.Value.Fields;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads {@code wait} and {@code pause-on}. A limit that refuses nothing delays nothing either. */
record WaitReader(
        Problems problems,
        Fields fields,
        Fields written,
        @Nullable Quota quota) {
    private static final Duration MAX_WAIT = Duration.ofMinutes(15);

    long waitMicros() {
        Long micros = problems.read(fields.get("wait"), WaitReader::length);
        if (micros != null && micros > 0 && quota != null && quota.blockMicros() > 0) {
            problems.error(
                    requireNonNullElse(written.get("wait"), written).location(),
                    "a request that waits would start the block, so a limit has either wait or block-for");
        }
        return micros != null && applies("wait") ? micros : 0;
    }

    Set<Integer> pauseOn(Set<Integer> statuses) {
        if (fields.has("pause-on")
                && (Problems.items(fields.get("pause-on")).isEmpty()
                        || statuses.stream().anyMatch(status -> status < 400))) {
            problems.forbid(written, "pause-on", "expected a status from 400 to 599, such as 429");
        }
        return !statuses.isEmpty() && applies("pause-on") ? statuses : Set.of();
    }

    private boolean applies(String field) {
        if (quota != null && quota.mode() == Mode.SOFT) {
            problems.forbid(written, field, "a soft limit never refuses, so it has no " + field);
        }
        return quota != null && quota.canRefuse();
    }

    private static long length(String text) {
        if (RateSyntax.isNoTime(text)) {
            return 0;
        }
        Period length = RateSyntax.duration(text);
        if (length.length().compareTo(MAX_WAIT) > 0) {
            throw new IllegalArgumentException("expected at most 15m");
        }
        return length.micros();
    }
}
