package dev.sluice.internal.admission;

import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Pattern;

/** How long a counter is paused after the upstream has refused a request. */
public final class Pause {
    private static final Duration UNLESS_TOLD = Duration.ofSeconds(1);
    private static final Pattern NUMBER = Pattern.compile("\\d{1,15}(\\.\\d{1,9})?");

    private Pause() {}

    /** The wait that a response's headers ask for, up to a minute. OpenAI and Azure send it in milliseconds too. */
    public static long micros(Function<String, List<String>> headers, Instant now) {
        Duration told = first(headers, "retry-after-ms")
                .flatMap(text -> length(text, 1_000_000))
                .or(() -> first(headers, "retry-after")
                        .flatMap(text -> length(text, 1_000_000_000).or(() -> until(text, now))))
                .orElse(UNLESS_TOLD);
        return Math.max(0, Math.min(TimeUnit.MICROSECONDS.convert(told), Marker.PAUSE.micros()));
    }

    private static Optional<String> first(Function<String, List<String>> headers, String name) {
        return headers.apply(name).stream().findFirst().map(String::strip);
    }

    private static Optional<Duration> length(String text, long nanosEach) {
        return Optional.of(text)
                .filter(NUMBER.asMatchPredicate())
                .map(number -> Duration.ofNanos((long) (Double.parseDouble(number) * nanosEach)));
    }

    private static Optional<Duration> until(String date, Instant now) {
        try {
            return Optional.of(Duration.between(now, DateTimeFormatter.RFC_1123_DATE_TIME.parse(date, Instant::from)));
        } catch (DateTimeParseException unreadable) {
            return Optional.empty();
        }
    }
}
