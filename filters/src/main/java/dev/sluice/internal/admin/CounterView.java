package dev.sluice.internal.admin;

import dev.sluice.internal.billing.MonthlyReset;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A counter as an operator sees it.
 *
 * @param counter its id, by which commands can name it; null if it is not known which counter is meant
 * @param owner the tenant whose counter it is; null if it is no tenant's
 * @param key the id of the key whose counter it is, if it is one key's
 * @param subject what else tells it from the tenant's others, such as a model
 * @param period the month, for a monthly quota
 * @param unit what its numbers count, such as requests, tokens or a currency
 * @param figures null if they are not known, and the note says why
 * @param blockedBy the id of a block that refuses its caller whatever is left
 */
public record CounterView(
        @Nullable String tenant,
        String plan,
        String limit,
        String rule,
        String by,
        @Nullable String counter,
        @Nullable String owner,
        @Nullable String key,
        @Nullable String subject,
        String origin,
        boolean shadow,
        boolean soft,
        @Nullable Instant overriddenUntil,
        @Nullable String period,
        String unit,
        BigDecimal capacity,
        @Nullable Figures figures,
        @Nullable String note,
        @Nullable String blockedBy) {
    /**
     * What the store says.
     *
     * @param used in a report of usage, this takes in what resets of a monthly quota have given back
     * @param overage what is used beyond the capacity
     * @param waitSeconds until a request would fit; 0 if it would now
     */
    public record Figures(
            BigDecimal used, BigDecimal remaining, BigDecimal overage, long resetSeconds, long waitSeconds) {}

    /** The same with what it had used before those of these resets that were in its month. */
    CounterView plus(List<MonthlyReset> resets) {
        BigDecimal earlier = resets.stream()
                .filter(reset -> reset.period().equals(period))
                .map(MonthlyReset::used)
                .reduce(BigDecimal.ZERO, BigDecimal::add);
        if (figures == null || earlier.signum() == 0) {
            return this;
        }
        BigDecimal used = figures.used().add(earlier);
        Figures sum = new Figures(
                used,
                figures.remaining(),
                used.subtract(capacity).max(BigDecimal.ZERO),
                figures.resetSeconds(),
                figures.waitSeconds());
        return new CounterView(
                tenant,
                plan,
                limit,
                rule,
                by,
                counter,
                owner,
                key,
                subject,
                origin,
                shadow,
                soft,
                overriddenUntil,
                period,
                unit,
                capacity,
                sum,
                note,
                blockedBy);
    }

    /** What stays on the bill when these figures are reset; null if it is no monthly quota, or has used nothing. */
    @Nullable
    MonthlyReset asReset() {
        return counter == null
                        || period == null
                        || figures == null
                        || figures.used().signum() == 0
                ? null
                : new MonthlyReset(counter, period, figures.used());
    }

    public boolean refuses() {
        return !shadow && figures != null && figures.waitSeconds() > 0;
    }

    /** One of its numbers, with the unit if that is tokens or money. */
    public Object amount(BigDecimal number) {
        return unit.matches("[A-Z]{3}")
                ? number.toPlainString() + " " + unit
                : unit.endsWith("tokens")
                        ? String.format(Locale.ROOT, "%,d tokens", number.longValue())
                        : number.longValue();
    }

    /** The limit's name, with the key whose counter it is. */
    public String title() {
        return title(limit, key);
    }

    static String title(String limit, @Nullable String key) {
        return key == null ? limit : limit + " (key " + key + ")";
    }
}
