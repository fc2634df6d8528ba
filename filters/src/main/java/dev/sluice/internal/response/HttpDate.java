package dev.sluice.internal.response;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;

/** The value of a {@code Date} header. It is formatted once a second. */
public final class HttpDate {

    private static final DateTimeFormatter FORMAT = DateTimeFormatter.ofPattern(
                    "EEE, dd MMM yyyy HH:mm:ss 'GMT'", Locale.US)
            .withZone(ZoneOffset.UTC);

    private record Formatted(long second, String text) {}

    private static volatile Formatted latest = new Formatted(0, "");

    private HttpDate() {}

    public static String now() {
        long second = Clock.systemUTC().millis() / 1000;
        Formatted known = latest;
        if (known.second() != second) {
            known = new Formatted(second, FORMAT.format(Instant.ofEpochSecond(second)));
            latest = known;
        }
        return known.text();
    }
}
