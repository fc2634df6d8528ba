package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.ledger.Statement;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.time.TimeSource;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.ZoneId;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.annotation.JsonNaming;

/**
 * One counter's total in one period, as the feed reports it and {@code sluice restore} takes it back.
 *
 * @param period a month, or "lifetime"
 * @param ends when the period ends; null for credit
 * @param used all that is on the bill, with what resets have given back
 * @param reset how much of that resets have given back; null if nothing
 * @param capacity null for a meter, as is the overage
 * @param counter the counter's id. Only a row from a CSV file lacks it
 * @param since when the store began the counter. Totals with the same time are of one unbroken count
 * @param restored how much of the usage was put back from before that; null if nothing
 * @param closed true once the figures are final, and else null
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonNaming(PropertyNamingStrategies.SnakeCaseStrategy.class)
public record UsageRow(
        String tenant,
        String plan,
        String limit,
        @Nullable String team,
        @Nullable String key,
        @Nullable String subject,
        String period,
        @Nullable Instant ends,
        BigDecimal used,
        @Nullable BigDecimal reset,
        @Nullable BigDecimal capacity,
        @Nullable BigDecimal overage,
        @Nullable String unit,
        @Nullable Boolean soft,
        @Nullable String counter,
        @Nullable ZoneId timeZone,
        @Nullable Integer billingDay,
        @Nullable Instant since,
        @Nullable BigDecimal restored,
        Instant asOf,
        @Nullable Boolean closed) {
    private static final int MAX_DIGITS = 20;

    /** Throws an {@link IllegalArgumentException} that says what a row from a file lacks. */
    public UsageRow {
        Map<String, @Nullable Object> required = new LinkedHashMap<>();
        required.put("tenant", tenant);
        required.put("plan", plan);
        required.put("limit", limit);
        required.put("period", period);
        required.put("used", used);
        required.put("as_of", asOf);
        required.forEach((name, value) ->
                Assert.isTrue(value != null && !value.toString().isBlank(), name + " is missing"));
        try {
            period = Period.nameOf(Period.numberOf(period));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("period: " + e.getMessage());
        }
        Assert.isTrue(
                Stream.of(used, reset, restored, capacity)
                        .allMatch(number ->
                                number == null || (number.signum() >= 0 && Math.abs(number.scale()) <= MAX_DIGITS)),
                "expected amounts of zero or more");
        Assert.isTrue(reset == null || reset.compareTo(used) <= 0, "reset is more than used");
        Assert.isTrue(
                billingDay == null || Alignment.billingDayOf(billingDay.toString()) != null,
                "expected a billing day from 1 to 31");
    }

    /** Takes the counter under the plan and the capacity that held in the period, and its statement unless the period is closed. */
    static UsageRow of(BilledCounter counter, int month, long used, @Nullable Statement statement, Instant asOf) {
        Limit limit = counter.limit();
        Cost cost = limit.cost();
        long returned = statement == null ? 0 : statement.totals().returnedIn(month);
        long restored = statement == null ? 0 : statement.totals().restoredIn(month);
        return new UsageRow(
                requireNonNull(counter.tenant().tenant()),
                counter.tenant().plan(),
                limit.name(),
                counter.team(),
                counter.key(),
                counter.subject(),
                Period.nameOf(month),
                limit.quota().isLifetime()
                        ? null
                        : TimeSource.instantOf(limit.quota().period().startOf(month + 1L)),
                cost.decimal(used),
                returned == 0 ? null : cost.decimal(returned),
                limit.isMeter() ? null : cost.decimal(limit.quota().capacity()),
                limit.isMeter()
                        ? null
                        : cost.decimal(Math.max(0, used - limit.quota().capacity())),
                cost.units(),
                limit.isMeter() ? null : !limit.quota().canRefuse(),
                counter.id(),
                counter.tenant().timeZone(),
                counter.tenant().billingDay(),
                statement == null
                        ? null
                        : TimeSource.instantOf(statement.ledger().since()),
                restored == 0 ? null : cost.decimal(restored),
                asOf,
                statement == null ? true : null);
    }
}
