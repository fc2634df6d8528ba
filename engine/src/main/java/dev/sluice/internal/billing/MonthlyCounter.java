package dev.sluice.internal.billing;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.request.Caller;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tenant's counter of a meter, a monthly quota or credit, as the directory keeps it. Counters are named by digests, so without this one could
 * not be found to bill.
 *
 * @param key the id of the key whose counter it is, if it is one key's
 * @param subject what else tells it from the tenant's others
 * @param capacity whatever an override said
 * @param period the month in which it was used under this plan and capacity. Release 0.2 left this and what follows out
 * @param team that of its last caller
 * @param capacityFrom null unless its last caller brought the capacity
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record MonthlyCounter(
        String id,
        String limitId,
        String limit,
        List<String> by,
        @Nullable String key,
        @Nullable String subject,
        String unit,
        long capacity,
        Mode mode,
        @Nullable String period,
        @Nullable String plan,
        @Nullable Boolean meter,
        @Nullable String team,
        @Nullable String capacityFrom) {
    static MonthlyCounter of(BilledCounter counter, String period) {
        Limit limit = counter.limit();
        return new MonthlyCounter(
                counter.id(),
                limit.id(),
                limit.name(),
                limit.by().stream().map(By::toString).toList(),
                counter.key(),
                counter.subject(),
                limit.cost().unit(),
                limit.quota().capacity(),
                limit.quota().mode(),
                period,
                counter.tenant().plan(),
                limit.isMeter() ? true : null,
                counter.tenant().team(),
                limit.origin().cameWithACaller() ? limit.origin().file() : null);
    }

    /** Its last caller, as far as the number of its limit depends on that. */
    Caller callerOf(Caller tenant) {
        return tenant.withKey(key)
                .withTeam(team)
                .withLimits(
                        capacityFrom == null
                                ? OwnNumbers.NONE
                                : OwnNumbers.of(asLimit().withCount(capacity, Origin.ofData(capacityFrom))));
    }

    boolean isCredit() {
        return Period.nameOf(Period.LIFETIME_WINDOW).equals(period);
    }

    /** Enough of its limit to read it by. */
    Limit asLimit() {
        return Limit.former(
                limit,
                limitId,
                by,
                unit,
                Boolean.TRUE.equals(meter)
                        ? null
                        : Quota.billed(capacity, isCredit() ? Period.LIFETIME : Period.MONTH, mode));
    }
}
