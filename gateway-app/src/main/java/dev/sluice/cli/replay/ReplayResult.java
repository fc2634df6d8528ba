package dev.sluice.cli.replay;

import dev.sluice.cli.accesslog.LogSummary;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.PropertyNamingStrategies.SnakeCaseStrategy;
import tools.jackson.databind.annotation.JsonNaming;

/**
 * What a policy would have done to some traffic.
 *
 * @param rejected requests that would have got another 4xx, such as for a missing key
 * @param waited requests that would have gone on only after a wait
 * @param late lines that were too far out of order to be used
 * @param readAs how one line of each format was read
 * @param against null unless two policies were compared
 */
@JsonNaming(SnakeCaseStrategy.class)
public record ReplayResult(
        long requests,
        long refused,
        long clientsRefused,
        long rejected,
        long waited,
        long longestWaitMs,
        long skipped,
        long late,
        Instant from,
        Instant to,
        List<String> formats,
        List<LogSummary.Example> readAs,
        List<OfLimit> limits,
        List<Endpoint> endpoints,
        List<Client> clients,
        List<Unjudged> notJudged,
        List<String> remarks,
        @Nullable Comparison against) {

    /** A request that several limits refuse counts under each. A shadow limit's refusals count nowhere else. */
    public record OfLimit(
            String limit, String rule, String algorithm, String origin, boolean shadow, long requests, long refused) {}

    /** A method and a path. */
    public record Endpoint(String endpoint, long requests, long refused) {}

    /** A tenant, or else an address, with its first and last refusal. */
    @JsonNaming(SnakeCaseStrategy.class)
    public record Client(
            String client,
            long refused,
            long refusedBefore,
            List<String> limits,
            @Nullable Instant first,
            @Nullable Instant last) {}

    /** A limit that was left out, and what the log lacks for it. */
    public record Unjudged(String limit, String origin, String lacks) {}

    /**
     * Beside the policy of before.
     * @param policy where the policy of before is
     * @param clientsNewlyRefused those that it never refused
     * @param clientsRelieved those that it refused and the new one never does
     */
    @JsonNaming(SnakeCaseStrategy.class)
    public record Comparison(
            String policy,
            long refused,
            long newlyRefused,
            long relieved,
            long clientsNewlyRefused,
            long clientsRelieved,
            List<Client> worseOff,
            List<Client> betterOff) {}

    static Instant instant(long micros) {
        return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    }
}
