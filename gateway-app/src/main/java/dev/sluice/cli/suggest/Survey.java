package dev.sluice.cli.suggest;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.accesslog.Entry;
import dev.sluice.cli.accesslog.Format;
import dev.sluice.cli.accesslog.Logs;
import dev.sluice.cli.replay.Endpoints;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.PropertyNamingStrategies.SnakeCaseStrategy;
import tools.jackson.databind.annotation.JsonNaming;

/**
 * What a log's traffic is like.
 *
 * @param sampling the peaks are those of one address in so many
 */
record Survey(
        List<Peaks.Spread> peaks, int sampling, List<Endpoint> busiest, List<Endpoint> slowest, List<Endpoint> logins) {
    private static final int MAX_ROWS = 10;
    private static final int ENOUGH_TO_TIME = 5;
    private static final Pattern LOGIN = Pattern.compile(
            "(?i)(?<![a-z])(log[_-]?[io]n|sign[_-]?(in|up)|register|sessions?|o?auth(enticate)?|token|otp|2fa|mfa|password)(?![a-z])[^/]*/?$");

    /** The times are null if the log has none. */
    @JsonNaming(SnakeCaseStrategy.class)
    record Endpoint(
            String endpoint,
            long requests,
            @Nullable Long meanMs,
            @Nullable Long longestMs,
            boolean loginLike) {}

    private static final class Figures {
        private long requests;
        private long timed;
        private long totalMillis;
        private long longestMillis;
        private boolean exists;

        void note(Entry entry) {
            requests++;
            exists |= entry.status() != 404 && entry.status() != 405;
            if (entry.format().has(Format.Fact.DURATION)) {
                timed++;
                totalMillis += Math.round(entry.durationMicros() / 1000.0);
                longestMillis = Math.max(longestMillis, Math.round(entry.durationMicros() / 1000.0));
            }
        }

        /** Scanners try logins that are not there. */
        Endpoint named(String name) {
            return new Endpoint(
                    name,
                    requests,
                    timed == 0 ? null : totalMillis / timed,
                    timed == 0 ? null : longestMillis,
                    exists && LOGIN.matcher(name).find());
        }
    }

    static Survey of(Logs logs) {
        Peaks peaks = new Peaks();
        Endpoints<Figures> endpoints = new Endpoints<>(Figures::new);
        logs.read(false, endpoints::of, (entry, endpoint) -> {
            peaks.note(entry);
            endpoint.note(entry);
        });
        List<Endpoint> all = endpoints.all().entrySet().stream()
                .map(named -> named.getValue().named(named.getKey()))
                .sorted(Comparator.comparingLong(Endpoint::requests).reversed().thenComparing(Endpoint::endpoint))
                .toList();
        return new Survey(
                peaks.spreads(),
                peaks.sampling(),
                all.stream().limit(MAX_ROWS).toList(),
                all.stream()
                        .filter(endpoint -> endpoint.meanMs() != null
                                && endpoint.requests()
                                        >= Math.min(ENOUGH_TO_TIME, all.get(0).requests()))
                        .sorted(Comparator.comparingLong((Endpoint endpoint) -> requireNonNull(endpoint.meanMs()))
                                .reversed())
                        .limit(MAX_ROWS)
                        .toList(),
                all.stream().filter(Endpoint::loginLike).limit(MAX_ROWS).toList());
    }
}
