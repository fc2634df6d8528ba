package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNullElse;

import java.time.DateTimeException;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.ChronoField;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the times of logs. One without a zone is taken for UTC. */
final class Times {

    static final long NONE = -1;

    private static final long END_OF_TIME = TimeUnit.DAYS.toMicros(200 * 365);
    private static final Pattern SINCE_THE_EPOCH =
            Pattern.compile("(\\d{10})(?:\\.(\\d{0,6})\\d*|(\\d{3}|\\d{6})(?:\\d{3})?)?");
    private static final DateTimeFormatter WRITTEN = new DateTimeFormatterBuilder()
            .parseCaseInsensitive()
            .appendPattern("[uuuu-MM-dd][d/MMM/uuuu]['T'][:][ ]HH:mm:ss")
            .appendFraction(ChronoField.NANO_OF_SECOND, 0, 9, true)
            .appendPattern("[[ ]XXX][[ ]XX]")
            .parseDefaulting(ChronoField.OFFSET_SECONDS, 0)
            .toFormatter(Locale.ENGLISH);

    private Times() {}

    /** In microseconds since the Unix epoch, or {@link #NONE}. A number may be in seconds, or in milli-, micro- or nanoseconds. */
    static long of(String text) {
        Matcher number = SINCE_THE_EPOCH.matcher(text);
        long micros;
        if (number.matches()) {
            String fraction = requireNonNullElse(number.group(2), text.substring(10));
            micros = Long.parseLong(number.group(1) + (fraction + "000000").substring(0, 6));
        } else {
            try {
                OffsetDateTime time =
                        OffsetDateTime.parse(text.replace('\t', ' ').replace(',', '.'), WRITTEN);
                micros = TimeUnit.SECONDS.toMicros(time.toEpochSecond()) + time.getNano() / 1000;
            } catch (DateTimeException e) {
                return NONE;
            }
        }
        return micros >= 0 && micros < END_OF_TIME ? micros : NONE;
    }

    /** Whether a time is written more finely than in seconds. */
    static boolean hasFractions(String text) {
        return text.indexOf('.') >= 0 || text.indexOf(',') >= 0 || (text.length() > 10 && text.indexOf(':') < 0);
    }
}
