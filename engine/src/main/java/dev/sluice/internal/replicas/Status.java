package dev.sluice.internal.replicas;

import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.reload.PolicyStatus;
import dev.sluice.internal.shedding.UpstreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * How the replicas stand.
 *
 * @param time the clock of the replica that answers
 * @param findings what is wrong, in sentences; none if all is well
 * @param warnings what can go wrong, in sentences
 * @param undeliveredEvents how many events the webhook has yet to take
 */
public record Status(
        Instant time,
        List<Replica> replicas,
        List<String> findings,
        List<String> warnings,
        @Nullable Long undeliveredEvents) {

    /** A replica reports every second. */
    static final Duration SILENT_AFTER = Duration.ofSeconds(5);

    /**
     * One replica, as it last reported.
     *
     * @param store as its health shows it
     * @param policy null if it has no policy files
     * @param upstreams those behind {@code LoadShedding}
     * @param waiting how many of its requests wait for a limit; null if it is of an older release
     */
    public record Replica(
            String name,
            Instant heard,
            Map<String, String> store,
            @Nullable PolicyStatus policy,
            List<UpstreamStatus> upstreams,
            @Nullable Integer waiting) {}

    static Status of(
            List<Replica> replicas,
            boolean sawTheOthers,
            List<String> ofAll,
            List<String> warnings,
            long undeliveredEvents,
            Instant now) {
        List<String> findings = new ArrayList<>(ofAll);
        Set<String> versions = new TreeSet<>();
        Set<String> allWarnings = new LinkedHashSet<>(warnings);
        for (Replica replica : replicas) {
            long silence = Duration.between(replica.heard(), now).toSeconds();
            if (silence > SILENT_AFTER.toSeconds()) {
                findings.add(replica.name() + " has not reported for " + Phrases.duration(silence)
                        + ": it has died, or cannot reach the store");
                continue;
            }
            if (replica.store().containsKey("reason")) {
                findings.add("The store is failing for " + replica.name() + " ("
                        + replica.store().get("reason") + "): limits on "
                        + replica.store().getOrDefault("failing", "it") + " follow their failure mode");
            }
            if ("failing".equals(replica.store().get("keys"))) {
                findings.add("The latest look-up in the key service has failed for " + replica.name()
                        + ": keys that it has not cached get 503");
            }
            if ("behind".equals(replica.store().get("keys"))) {
                findings.add("The key service is behind for " + replica.name()
                        + ": some keys that it has not cached get 503");
            }
            replica.upstreams().stream()
                    .filter(upstream -> upstream.overloaded() && !upstream.shadow())
                    .forEach(upstream -> findings.add("The upstream " + upstream.upstream() + " is overloaded"));
            PolicyStatus policy = replica.policy();
            if (policy != null) {
                versions.add(policy.version());
                findings.addAll(policy.firstErrors());
                findings.addAll(policy.consequences());
                if (!policy.leftOut().isEmpty()) {
                    allWarnings.add(
                            "Requests that are decided for another proxy do not meet these limits, which are left out: "
                                    + Phrases.listed(policy.leftOut()));
                }
            }
        }
        if (versions.size() > 1) {
            findings.add("Replicas have different versions of the policy: " + Phrases.listed(versions));
        }
        if (!sawTheOthers) {
            findings.add("The store does not answer, so only this replica is shown");
        }
        return new Status(
                now, replicas, findings.stream().distinct().toList(), List.copyOf(allWarnings), undeliveredEvents);
    }
}
