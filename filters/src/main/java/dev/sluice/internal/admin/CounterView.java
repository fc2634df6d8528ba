package dev.sluice.internal.admin;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.billing.UsageRow;
import dev.sluice.internal.ledger.SavedTotal;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A counter as an operator sees it.
 *
 * @param counter its id, by which commands can name it; null if it is not known which counter is meant
 * @param owner the tenant whose counter it is; null if it is no tenant's
 * @param team the team whose counter it is, if it is one team's
 * @param key the id of the key whose counter it is, if it is one key's
 * @param subject what else tells it from the tenant's others, such as a model
 * @param origin where its number came from
 * @param period the month for a monthly quota, or "lifetime"
 * @param unit what its numbers count, such as requests, tokens or a currency
 * @param capacity null for a meter
 * @param saved null unless the figures are of a counter that can be billed
 * @param dataLost null unless usage may be missing, since the store lost data at about this time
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
        @Nullable String team,
        @Nullable String key,
        @Nullable String subject,
        String origin,
        boolean shadow,
        boolean soft,
        @Nullable Instant overriddenUntil,
        @Nullable String period,
        String unit,
        @Nullable BigDecimal capacity,
        @Nullable Figures figures,
        @Nullable String note,
        @Nullable String blockedBy,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Saved saved,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Instant dataLost) {
    /** The note of a counter that was reset while it refused. A block can outlast all that was used. */
    public static final String WAS_REFUSING = "was refusing";

    /**
     * What the store says.
     *
     * @param used in a report of usage, this takes in what resets of a monthly quota have given back
     * @param overage what is used beyond the capacity. It is null for a meter, as is what remains
     * @param waitSeconds until a request would fit; 0 if it would now
     */
    public record Figures(
            BigDecimal used,
            @Nullable BigDecimal remaining,
            @Nullable BigDecimal overage,
            long resetSeconds,
            long waitSeconds) {
        static Figures of(Limit limit, long used, @Nullable Reading reading) {
            Cost cost = limit.cost();
            return new Figures(
                    cost.decimal(used),
                    limit.isMeter() ? null : cost.decimal(reading == null ? 0 : reading.remaining()),
                    limit.isMeter()
                            ? null
                            : cost.decimal(Math.max(0, used - limit.quota().capacity())),
                    reading == null || limit.isMeter() || limit.quota().isLifetime()
                            ? 0
                            : Waits.seconds(reading.resetMicros()),
                    reading == null ? 0 : Waits.seconds(reading.waitMicros()));
        }
    }

    /** What restoring needs beside the figures. The fields are those of a {@link UsageRow}. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Saved(
            Instant asOf,
            @Nullable Instant since,
            @Nullable BigDecimal restored,
            @Nullable BigDecimal reset,
            @Nullable ZoneId timeZone,
            @Nullable Integer billingDay,
            @Nullable Boolean closed) {
        static Saved of(SavedTotal total, Cost cost, Caller caller) {
            return new Saved(
                    TimeSource.instantOf(total.asOf()),
                    TimeSource.instantOf(total.since()),
                    total.restored() == 0 ? null : cost.decimal(total.restored()),
                    total.returned() == 0 ? null : cost.decimal(total.returned()),
                    caller.timeZone(),
                    caller.billingDay(),
                    null);
        }

        static Saved of(UsageRow row) {
            return new Saved(
                    row.asOf(),
                    row.since(),
                    row.restored(),
                    row.reset(),
                    row.timeZone(),
                    row.billingDay(),
                    row.closed());
        }
    }

    public boolean refuses() {
        return !shadow && figures != null && figures.waitSeconds() > 0;
    }

    /** One of its numbers, with the unit if that is tokens or money. */
    public @Nullable Object amount(@Nullable BigDecimal number) {
        return number == null ? null : amount(number, unit);
    }

    public static Object amount(BigDecimal number, String unit) {
        return unit.matches("[A-Z]{3}")
                ? number.toPlainString() + " " + unit
                : unit.endsWith("tokens")
                        ? String.format(Locale.ROOT, "%,d tokens", number.longValue())
                        : number.longValue();
    }

    /** The limit's name, with the key or the team whose counter it is. */
    public String title() {
        return title(limit, team, key);
    }

    static String title(String limit, @Nullable String team, @Nullable String key) {
        return limit + (key != null ? " (key " + key + ")" : team != null ? " (team " + team + ")" : "");
    }
}
