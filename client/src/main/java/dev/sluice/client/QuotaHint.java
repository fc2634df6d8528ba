package dev.sluice.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.util.Comparator;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import reactor.core.scheduler.Schedulers;

/**
 * What a response says of the tightest quota.
 *
 * @param remaining how many more requests fit
 * @param reset how long until there is more; negative if there is by now
 * @param interval the quota's period divided by its count; null if the response does not say
 */
record QuotaHint(long remaining, Duration reset, @Nullable Duration interval) {
    private static final Pattern ITEM = Pattern.compile("(\"[^\"]*+\"|[\\w.*-]++)((?:\\s*+;[^,;]*+)*+)");
    private static final Pattern NUMBER = Pattern.compile("\\s*(\\d{1,15}(?:\\.\\d+)?)\\s*(?:[,;].*)?");
    private static final Duration WHEN_UNKNOWN = Duration.ofSeconds(1);
    private static final Duration TOLERATED_SKEW = Duration.ofSeconds(2);

    /** The smallest number that is read as a Unix time, since nobody has to wait 31 years. */
    private static final double UNIX_TIMES = 1e9;

    /**
     * The quota that a response tells of; null if it has no such headers that can be read.
     *
     * @param age how long ago its request was sent, which is when a limiter reads its counters
     */
    static @Nullable QuotaHint of(HttpHeaders headers, Duration age) {
        Map<String, String> policies = items(headers, "RateLimit-Policy");
        Double capacity = number(headers.getFirst("RateLimit-Limit"));
        return items(headers, "RateLimit").entrySet().stream()
                .map(item -> structured(item.getValue(), policies.getOrDefault(item.getKey(), ""), capacity))
                .filter(Objects::nonNull)
                .min(Comparator.comparingLong(QuotaHint::remaining)
                        .thenComparing(QuotaHint::reset, Comparator.reverseOrder()))
                .map(hint -> new QuotaHint(hint.remaining(), hint.reset().minus(age), hint.interval()))
                .or(() -> plain(headers, "RateLimit-", age))
                .or(() -> plain(headers, "X-RateLimit-", age))
                .orElse(null);
    }

    /** A response's Retry-After; null if there is none that can be read. */
    static @Nullable Duration retryAfter(HttpHeaders headers) {
        Double seconds = number(headers.getFirst(HttpHeaders.RETRY_AFTER));
        if (seconds != null) {
            return duration(seconds);
        }
        Instant date = date(headers, HttpHeaders.RETRY_AFTER);
        return date == null ? null : until(date, headers);
    }

    /** Quotas of bytes or of concurrent requests say nothing of how many requests can be sent. */
    private static @Nullable QuotaHint structured(String state, String policy, @Nullable Double capacity) {
        Double remaining = parameter(state, "r", "a");
        if (remaining == null || policy.matches(".*;\\s*qu=\"(?!requests\").*")) {
            return null;
        }
        Double seconds = parameter(state, "t", "w");
        Double count = parameter(policy, "q");
        Double window = parameter(policy, "w");
        Duration reset = seconds == null ? WHEN_UNKNOWN : duration(seconds);
        if (count == null || window == null || count == 0) {
            return new QuotaHint(remaining.longValue(), reset, null);
        }
        // A small bucket is full again in less than the whole second that it has to name.
        boolean isSmallBucket =
                capacity != null && capacity < count && Math.ceil(capacity * window / count) == reset.toSeconds();
        return new QuotaHint(
                remaining.longValue(),
                isSmallBucket ? duration(requireNonNull(capacity) * window / count) : reset,
                duration(window / count));
    }

    private static Optional<QuotaHint> plain(HttpHeaders headers, String prefix, Duration age) {
        Double reset = number(headers.getFirst(prefix + "Reset"));
        Duration wait = reset == null
                ? WHEN_UNKNOWN
                : reset < UNIX_TIMES
                        ? duration(reset).minus(age)
                        : until(
                                Instant.ofEpochMilli((long) (reset < UNIX_TIMES * 1000 ? reset * 1000 : reset)),
                                headers);
        return Optional.ofNullable(number(headers.getFirst(prefix + "Remaining")))
                .map(remaining -> new QuotaHint(remaining.longValue(), wait, null));
    }

    /** The time left, by the server's clock if this one differs from it by more than its whole seconds explain. */
    private static Duration until(Instant time, HttpHeaders headers) {
        Instant now = Instant.ofEpochMilli(Schedulers.parallel().now(TimeUnit.MILLISECONDS));
        Instant theirs = requireNonNullElse(date(headers, HttpHeaders.DATE), now);
        Duration wait = Duration.between(
                Duration.between(theirs, now).abs().compareTo(TOLERATED_SKEW) > 0 ? theirs : now, time);
        return wait.isNegative() ? Duration.ZERO : wait;
    }

    private static @Nullable Instant date(HttpHeaders headers, String name) {
        try {
            ZonedDateTime date = headers.getFirstZonedDateTime(name);
            return date == null ? null : date.toInstant();
        } catch (IllegalArgumentException | DateTimeException unreadable) {
            return null;
        }
    }

    /** Each name in a structured list, with its parameters. */
    private static Map<String, String> items(HttpHeaders headers, String name) {
        return ITEM.matcher(String.join(",", headers.getOrEmpty(name)))
                .results()
                .collect(Collectors.toMap(item -> item.group(1), item -> item.group(2), (first, again) -> first));
    }

    /** The first of these parameters that an item has. */
    private static @Nullable Double parameter(String parameters, String... names) {
        return Stream.of(names)
                .flatMap(name -> Stream.of(parameters.split(";", -1))
                        .map(String::strip)
                        .filter(one -> one.startsWith(name + "=")))
                .findFirst()
                .map(one -> number(one.substring(one.indexOf('=') + 1)))
                .orElse(null);
    }

    private static @Nullable Double number(@Nullable String text) {
        Matcher number = NUMBER.matcher(requireNonNullElse(text, ""));
        return number.matches() ? Double.valueOf(number.group(1)) : null;
    }

    private static Duration duration(double seconds) {
        return Duration.ofMillis((long) Math.ceil(seconds * 1000));
    }
}
