package dev.sluice.cli.suggest;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.algorithm.Division;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Writes a starter policy for some traffic. */
final class Draft {
    private static final List<String> NAMES = List.of("second", "minute", "hour");
    private static final List<Long> MIN_COUNTS = List.of(10L, 30L, 100L);
    private static final long SLOW_MILLIS = 1000;

    /** The paths that are surely patterns and mean nothing to YAML. Only those go from a log into the policy. */
    private static final Pattern PLAIN = Pattern.compile("(GET|POST|PUT|PATCH|DELETE) (/(\\{id}|\\w[\\w.~-]*))+/?");

    private Draft() {}

    static String of(Survey survey, int times) {
        StringBuilder policy = new StringBuilder(
                "# For each address: " + times + " times the peak that 99 in 100 stay within, rounded up.\nip:\n");
        for (int i = 0; i < NAMES.size(); i++) {
            long normal = survey.peaks().get(i).p99();
            policy.append("  per-%s: %s/%s   # normal is up to %s\n"
                    .formatted(
                            NAMES.get(i),
                            Math.max(MIN_COUNTS.get(i), roundedUp(normal * times)),
                            NAMES.get(i),
                            normal));
        }

        List<String> logins = patterns(
                survey.logins().stream().filter(endpoint -> endpoint.endpoint().startsWith("POST ")));
        List<String> slow = patterns(
                survey.slowest().stream().filter(endpoint -> requireNonNull(endpoint.meanMs()) >= SLOW_MILLIS));
        if (!logins.isEmpty() || !slow.isEmpty()) {
            policy.append("\nendpoints:\n");
        }
        if (!logins.isEmpty()) {
            policy.append("""
                      # These look like logins, so the limit is one against guessing and does not come from the peaks.
                      login-address: {match: %1$s, by: ip, limit: 20/15m, algorithm: sliding-log}
                      # To guard each account too, name the body's field:
                      # login-account: {match: %2$s, by: "body:username", limit: 5/15m, algorithm: sliding-log}
                    """.formatted(logins, logins.get(0)));
        }
        if (!slow.isEmpty()) {
            policy.append(
                    "  # These take over a second. To keep one client from tying them up:\n  # slow: {match: %s, by: ip, in-flight: 5}\n"
                            .formatted(slow));
        }
        return policy.toString();
    }

    private static List<String> patterns(Stream<Survey.Endpoint> endpoints) {
        return endpoints
                .map(Survey.Endpoint::endpoint)
                .filter(name -> PLAIN.matcher(name).matches())
                .map(name -> '"' + name.replace("{id}", "*") + '"')
                .toList();
    }

    /** Rounds up to 1, 1.5, 2, 3, 4 ... times a power of ten. */
    private static long roundedUp(long count) {
        long power = (long) Math.pow(10, Long.toString(count).length() - 1.0);
        long step = power > 1 && count < 2 * power ? power / 2 : power;
        return Division.up(count, step) * step;
    }
}
