package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.policy.load.Value.Fields;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a limit's numbers, and refuses the {@code written} fields that its algorithm has no use for. Inherited ones may stay. */
record QuotaReader(Problems problems, Fields fields, Fields written) {

    private static final int MAX_SLOTS = 1000;
    private static final long DEFAULT_SLOTS = 10;

    /** A strict window is up to two slots longer than its period, so it has short ones. */
    private static final long DEFAULT_STRICT_SLOTS = 100;

    private static final Duration LONG_QUEUE = Duration.ofMinutes(1);

    private static final Algorithm[] CHOICES = Stream.of(Algorithm.values())
            .filter(algorithm -> algorithm != Algorithm.IN_FLIGHT)
            .toArray(Algorithm[]::new);

    /** The others keep something for each request, of which a soft limit has no end. */
    private static final List<Algorithm> MAY_BE_SOFT =
            List.of(Algorithm.FIXED_WINDOW, Algorithm.TOKEN_BUCKET, Algorithm.SLIDING_WINDOW);

    private static final Map<String, Algorithm> OWN_FIELDS =
            Map.of("burst", Algorithm.TOKEN_BUCKET, "queue", Algorithm.LEAKY_BUCKET, "slots", Algorithm.SLIDING_WINDOW);

    /** Reads a quota; null if the limit is unlimited, or its rate has an error. */
    @Nullable
    Quota read() {
        boolean inFlight = written.has("in-flight") || (fields.has("in-flight") && !written.has("limit"));
        Rate rate = inFlight ? slotsInFlight() : rate();
        Algorithm algorithm = inFlight ? Algorithm.IN_FLIGHT : algorithm(rate);
        Long burst = problems.read(fields.get("burst"), RateSyntax::positiveCount);
        Long queue = problems.read(fields.get("queue"), RateSyntax::count);
        Long slots = problems.read(fields.get("slots"), text -> atMost(MAX_SLOTS, RateSyntax.positiveCount(text)));
        Period block = problems.read(fields.get("block-for"), RateSyntax::duration);
        Mode mode = problems.read(fields.get("mode"), text -> Syntax.choice(text, Mode.values()));
        if (rate == null) {
            return null;
        }
        long count = rate.count();
        long capacity = switch (algorithm) {
            case TOKEN_BUCKET -> requireNonNullElse(burst, count);
            case LEAKY_BUCKET -> requireNonNullElse(queue, count) + 1;
            case FIXED_WINDOW, SLIDING_WINDOW, SLIDING_LOG, IN_FLIGHT -> count;
        };
        boolean isStrict = algorithm == Algorithm.SLIDING_WINDOW
                && fields.get("wait") instanceof Value.Text wait
                && !RateSyntax.isNoTime(wait.text());
        long slotMicros = algorithm == Algorithm.SLIDING_WINDOW
                ? Division.up(
                        rate.period().micros(),
                        requireNonNullElse(slots, isStrict ? DEFAULT_STRICT_SLOTS : DEFAULT_SLOTS))
                : 0;
        Quota quota = new Quota(
                algorithm,
                rate,
                count == 0 ? 0 : capacity,
                slotMicros,
                block == null || mode == Mode.SOFT || rate.period().isLifetime() ? 0 : block.micros(),
                requireNonNullElse(mode, Mode.ENFORCE),
                isStrict);
        checkSize(quota);
        checkSoft(quota);
        return quota;
    }

    private @Nullable Rate rate() {
        boolean misspeltInFlight = fields.entries().keySet().stream()
                .anyMatch(name -> Phrases.nearest(name, List.of("in-flight")) != null);
        Value limit =
                misspeltInFlight ? fields.get("limit") : problems.required(fields, "limit", "a rate such as 100/h");
        if (limit != null && limit.is("unlimited")) {
            OWN_FIELDS
                    .keySet()
                    .forEach(
                            field -> problems.forbid(written, field, "this limit is unlimited, so it has no " + field));
            return null;
        }
        return problems.read(limit, RateSyntax::rate);
    }

    private @Nullable Rate slotsInFlight() {
        for (String field : List.of("limit", "algorithm", "burst", "queue", "slots", "cost", "reserve", "refund-on")) {
            problems.forbid(written, field, "an in-flight limit has no " + field + "; make that a limit of its own");
        }
        Value slots = requireNonNull(fields.get("in-flight"));
        Long count = slots.is("unlimited")
                ? null
                : problems.read(slots, text -> atMost(Quota.MAX_LIST_LENGTH, RateSyntax.count(text)));
        return count == null ? null : new Rate(count, Period.of(Quota.LEASE));
    }

    private Algorithm algorithm(@Nullable Rate rate) {
        Algorithm chosen = problems.read(fields.get("algorithm"), text -> Syntax.choice(text, CHOICES));
        if (rate != null && rate.period().isLifetime()) {
            Stream.of("algorithm", "burst", "queue", "slots", "block-for")
                    .filter(field -> !(field.equals("algorithm") && chosen == Algorithm.FIXED_WINDOW))
                    .forEach(field -> problems.forbid(
                            written, field, "a limit for a lifetime never refills, so it has no " + field));
            return Algorithm.FIXED_WINDOW;
        }
        boolean monthly = rate != null && rate.period().calendarMonth();
        Algorithm algorithm = requireNonNullElse(chosen, monthly ? Algorithm.FIXED_WINDOW : Algorithm.TOKEN_BUCKET);
        boolean misspelt = chosen == null && fields.has("algorithm");
        OWN_FIELDS.forEach((field, owner) -> {
            if (owner != algorithm && !misspelt) {
                problems.forbid(
                        written,
                        field,
                        "only a " + owner + " has this field, and this limit is a " + algorithm
                                + (chosen == null && monthly ? ", the default for /month" : ""));
            }
        });
        return algorithm;
    }

    private void checkSoft(Quota quota) {
        if (quota.mode() == Mode.SOFT && !MAY_BE_SOFT.contains(quota.algorithm())) {
            problems.error(
                    requireNonNullElse(written.get("mode"), written).location(),
                    "only these can be soft: "
                            + Phrases.listed(MAY_BE_SOFT.stream()
                                    .map(Algorithm::toString)
                                    .toList()));
        } else if (quota.mode() == Mode.SOFT) {
            problems.forbid(written, "block-for", "a soft limit never refuses, so it has no block-for");
        }
    }

    private void checkSize(Quota quota) {
        SourceLocation location =
                requireNonNullElse(written.get("limit"), written).location();
        if (quota.algorithm() == Algorithm.SLIDING_LOG && quota.count() > Quota.MAX_LIST_LENGTH) {
            problems.error(
                    location, "a sliding-log keeps every request, so its count is at most 10000; use sliding-window");
        }
        if (quota.followsTheCalendar()
                && !quota.isMonthly()
                && quota.period().micros() > TimeUnit.DAYS.toMicros(7)
                && (written.has("limit") || written.has("algorithm"))) {
            problems.warn(
                    location,
                    "a fixed window does not start at first use: it starts again for everyone every "
                            + quota.period().inWords()
                            + ", counted from 1970. For credit that never refills, write /lifetime");
        }
        double longestWait = (quota.capacity() - 1) / quota.rate().perMicrosecond();
        if (quota.algorithm() == Algorithm.LEAKY_BUCKET
                && longestWait > TimeUnit.MICROSECONDS.convert(LONG_QUEUE) + 1) {
            problems.warn(
                    location,
                    "the last request in this queue waits " + Math.round(longestWait / 1e6)
                            + " seconds, longer than most clients will; set a shorter queue");
        }
    }

    private static long atMost(long most, long count) {
        if (count > most) {
            throw new IllegalArgumentException("expected at most " + most);
        }
        return count;
    }
}
