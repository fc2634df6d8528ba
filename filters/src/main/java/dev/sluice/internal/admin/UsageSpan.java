package dev.sluice.internal.admin;

import dev.sluice.internal.algorithm.Ledger;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.time.TimeSource;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/**
 * The time that a report of usage is about.
 *
 * @param period null for the present one, or for days of any
 * @param from the first day of a daily report
 */
record UsageSpan(@Nullable Integer period, boolean isDaily, LocalDate from, LocalDate to) {
    static final String ARGUMENTS = "period daily from to";

    /** It throws if the arguments name a time that is not kept. */
    static UsageSpan of(Arguments arguments, int oldest, Instant now) {
        LocalDate today = LocalDate.ofInstant(now, ZoneOffset.MAX);
        LocalDate firstDay = firstDayKept(now);
        Integer period = arguments.has("period") ? arguments.require("period", Period::numberOf) : null;
        YearMonth month = period == null || period == Period.LIFETIME_WINDOW ? null : Period.monthOf(period);
        boolean isDaily = arguments.isOn("daily");
        LocalDate from = arguments.has("from") ? day(arguments, "from") : month == null ? firstDay : month.atDay(1);
        LocalDate to = arguments.has("to") ? day(arguments, "to") : LocalDate.MAX;
        if (!isDaily && (arguments.has("from") || arguments.has("to"))) {
            throw AdminException.wrongUsage("--from and --to choose days, so add --daily");
        }
        if (month != null && (month.isBefore(Period.monthOf(oldest)) || month.isAfter(YearMonth.from(today)))) {
            throw new AdminException(
                    HttpStatus.NOT_FOUND,
                    "Usage is kept for the periods from " + Period.nameOf(oldest) + " to " + YearMonth.from(today));
        }
        if (isDaily && Collections.min(List.of(from, to)).isBefore(firstDay)) {
            throw new AdminException(
                    HttpStatus.NOT_FOUND,
                    "Days are kept since " + firstDay
                            + ". For the totals of an earlier month, use --period without --daily");
        }
        if (from.isAfter(to)) {
            throw AdminException.wrongUsage("--to is before " + from);
        }
        return new UsageSpan(period, isDaily, from, to);
    }

    static LocalDate firstDayKept(Instant now) {
        return LocalDate.ofInstant(now, ZoneOffset.UTC).minusDays(Ledger.DAYS_KEPT - 1);
    }

    /** Whether its period is this month or the last, which counters themselves have. */
    boolean isRecent(Instant now) {
        return period == null || period >= Period.MONTH.windowAt(TimeSource.microsOf(now)) - 1;
    }

    private static LocalDate day(Arguments arguments, String name) {
        return arguments.require(name, text -> {
            try {
                return LocalDate.parse(text);
            } catch (DateTimeParseException e) {
                throw new IllegalArgumentException("expected a day such as 2027-01-14", e);
            }
        });
    }
}
