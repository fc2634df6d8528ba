package dev.sluice.internal.policy;

import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Rate;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A new count for a limit, such as {@code 20 USD/month}, {@code 500/h}, {@code 500} or {@code unlimited}.
 *
 * @param period null for the limit's own
 */
public record LimitNumber(
        long count, @Nullable String currency, @Nullable Period period, Origin origin) {

    private static final long UNLIMITED = -1;

    /** A number as programs and databases print one, perhaps with a currency and a period. */
    private static final Pattern PRINTED = Pattern.compile(
            "(\\d++(?:\\.\\d++)?+(?:[eE][+-]?\\d\\d?+)?+)(?: (?!REQ|[KMGT]IB)([A-Z]{3}))?+(?:/(\\w++))?+");

    /** Throws an {@link IllegalArgumentException} that says what it expected. */
    public static LimitNumber parse(String text, Origin origin) {
        if (text.equalsIgnoreCase("unlimited")) {
            return new LimitNumber(UNLIMITED, null, null, origin);
        }
        if (text.isEmpty() || text.length() > RateSyntax.MAX_TEXT_LENGTH || "{[-".indexOf(text.charAt(0)) >= 0) {
            throw new IllegalArgumentException("expected just a number of zero or more, such as 500/h or 20 USD/month");
        }
        Matcher printed = PRINTED.matcher(text);
        if (origin.cameWithACaller() && printed.matches()) {
            return new LimitNumber(
                    countOf(new BigDecimal(printed.group(1)), printed.group(2) != null),
                    printed.group(2),
                    printed.group(3) == null ? null : RateSyntax.period(printed.group(3)),
                    origin);
        }
        String currency = RateSyntax.currencyOf(text);
        if (text.contains("/") || text.toLowerCase(Locale.ROOT).contains(" per ")) {
            Rate rate = RateSyntax.rate(text);
            return new LimitNumber(rate.count(), currency, rate.period(), origin);
        }
        return new LimitNumber(
                currency == null ? RateSyntax.count(text) : RateSyntax.amount(text), currency, null, origin);
    }

    /** A program's point is always a decimal one. Money is rounded down to millionths. */
    private static long countOf(BigDecimal number, boolean isMoney) {
        BigDecimal count = (isMoney ? number.movePointRight(6) : number).setScale(0, RoundingMode.DOWN);
        if (!isMoney && count.compareTo(number) != 0) {
            throw new IllegalArgumentException("expected a whole number, or money with its currency, as in 2.50 USD");
        }
        if (count.compareTo(BigDecimal.valueOf(Rate.MAX_COUNT)) > 0) {
            throw new IllegalArgumentException("expected at most 10^14, or 100 million of a currency");
        }
        return count.longValue();
    }

    static LimitNumber of(Limit limit) {
        return new LimitNumber(limit.quota().count(), currencyOf(limit), null, limit.origin());
    }

    private static @Nullable String currencyOf(Limit limit) {
        return limit.cost() instanceof Cost.Money money ? money.unit() : null;
    }

    public boolean isUnlimited() {
        return count == UNLIMITED;
    }

    /** Why it cannot be this limit's number; null if it can. Another period or unit would be other counters, and lose the usage. */
    public @Nullable String objectionTo(Limit limit) {
        Quota quota = limit.quota();
        if (limit.isMeter() || !limit.perTenant()) {
            return limit.isMeter()
                    ? "this is a meter, which has no number"
                    : "tenants share the counters of this limit, so it cannot be changed for one of them";
        }
        if (!isUnlimited() && (count > 0 || currency != null) && !Objects.equals(currency, currencyOf(limit))) {
            return "expected the unit that this limit has: " + limit.inWords();
        }
        if (period != null && (quota.isInFlight() || !period.isAsLongAs(quota.period()))) {
            return quota.isInFlight()
                    ? "expected a count without a period, since this limit is on requests in flight"
                    : "expected a count per " + quota.period().inWords() + ", which is what this limit counts by";
        }
        return (quota.isInFlight() || quota.algorithm() == Algorithm.SLIDING_LOG) && count > Quota.MAX_LIST_LENGTH
                ? "expected at most " + Quota.MAX_LIST_LENGTH + " for a limit of this kind"
                : null;
    }

    LimitNumber withCount(long other) {
        return new LimitNumber(other, currency, period, origin);
    }

    /** It in a form that {@link #parse} reads.  */
    @Override
    public String toString() {
        return isUnlimited()
                ? "unlimited"
                : (currency == null ? count : Prices.decimal(count).toPlainString() + " " + currency)
                        + (period == null ? "" : "/" + period.inWords());
    }
}
