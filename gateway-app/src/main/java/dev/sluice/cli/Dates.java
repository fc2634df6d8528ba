package dev.sluice.cli;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import org.apache.commons.lang3.time.DurationFormatUtils;

/** Times and lengths of time as people write them. All times are in UTC. */
public final class Dates {

    private static final DateTimeFormatter DAY =
            DateTimeFormatter.ofPattern("d MMM uuuu", Locale.ENGLISH).withZone(ZoneOffset.UTC);
    private static final DateTimeFormatter CLOCK =
            DateTimeFormatter.ofPattern("HH:mm:ss").withZone(ZoneOffset.UTC);

    private Dates() {}

    /** Such as "15 Jan 2027, 12:00:00". */
    public static String moment(Instant time) {
        return DAY.format(time) + ", " + CLOCK.format(time);
    }

    /** Such as "15 Jan 2027, 12:00:00 to 12:30:00". */
    public static String span(Instant from, Instant to) {
        if (from.getEpochSecond() == to.getEpochSecond()) {
            return moment(from);
        }
        return moment(from) + " to " + (DAY.format(from).equals(DAY.format(to)) ? CLOCK.format(to) : moment(to));
    }

    /** Such as "1 hour 30 minutes". */
    public static String length(Duration length) {
        return DurationFormatUtils.formatDurationWords(length.toMillis(), true, true)
                .replaceAll(" 0 \\w+", "");
    }
}
