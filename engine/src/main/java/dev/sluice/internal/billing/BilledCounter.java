package dev.sluice.internal.billing;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.policy.Limit;
import dev.sluice.request.Caller;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of a tenant's counters of a meter, a monthly quota or credit.
 *
 * @param tenant with the team and the key that have used it
 * @param limit as the policy has it for the tenant, or else as it last was
 * @param key the id of the key whose counter it is, if it is one key's
 * @param subject what else tells it from the tenant's others
 * @param isCurrent whether the policy gives the tenant this counter, so that it is listed even if it is unused
 * @param records what the directory has of it, newest first
 */
public record BilledCounter(
        String id,
        Caller tenant,
        Limit limit,
        @Nullable String key,
        @Nullable String subject,
        boolean isCurrent,
        List<MonthlyCounter> records) {
    public Charge charge() {
        return new Charge(limit, new Counter(id, tenant.tenant()), 1);
    }

    /** The team whose counter it is, if it is one team's. */
    public @Nullable String team() {
        return limit.teamOf(tenant);
    }

    boolean isCredit() {
        return limit.quota().isLifetime();
    }

    BilledCounter under(Caller other, Limit otherLimit) {
        return new BilledCounter(id, other, otherLimit, key, subject, isCurrent, records);
    }

    BilledCounter with(List<MonthlyCounter> recorded) {
        return new BilledCounter(id, tenant, limit, key, subject, isCurrent, recorded);
    }
}
