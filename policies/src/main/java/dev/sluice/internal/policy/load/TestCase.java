package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.request.Caller;
import inet.ipaddr.IPAddress;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A story about a policy: who sends what and when, and what has to happen. Its counters start unused.
 *
 * @param start when its first step begins
 */
public record TestCase(String name, Instant start, List<Step> steps) {

    /**
     * Some requests that are alike. Times are microseconds.
     *
     * @param pause how long after the step before it they begin
     * @param every how long after each the next is sent
     */
    public record Step(
            Origin origin, long pause, long times, long every, Sent request, Answer answer, Expectation expected) {}

    /**
     * A request. In its target, headers and body, {@code {n}} stands for its number within the step.
     *
     * @param callers who sends it, at a time: a key may expire
     * @param headers by their names in lower case
     */
    public record Sent(
            String method,
            String target,
            IPAddress address,
            Function<Instant, Caller> callers,
            Map<String, String> headers,
            Map<String, String> body,
            long bytes,
            @Nullable String model,
            List<String> tools,
            @Nullable ActionCall action) {}

    /**
     * What the upstream makes of a request that reaches it.
     *
     * @param cost what it reports in a header or in its JSON; null for nothing
     */
    public record Answer(
            int status,
            long micros,
            TokenUsage tokens,
            @Nullable Long cost,
            @Nullable Long retryAfterSeconds) {}

    /**
     * What has to happen. All but the outcomes are about the step's last request.
     *
     * @param outcomes how many requests have each
     * @param refusedBy limits that have to be among those that refuse it
     * @param remaining what it leaves of these limits
     */
    public record Expectation(
            Map<Outcome, Long> outcomes,
            List<String> refusedBy,
            @Nullable Long retryAfterSeconds,
            @Nullable Long waitedSeconds,
            Map<String, Long> remaining) {}

    /** What the gateway does with a request. */
    public enum Outcome {
        ADMITTED,

        /** A 429. */
        REFUSED,

        /** A 400 or a 401. */
        REJECTED;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
