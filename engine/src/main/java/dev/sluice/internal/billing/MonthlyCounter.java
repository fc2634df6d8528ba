package dev.sluice.internal.billing;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Request;
import dev.sluice.request.Caller;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A tenant's counter of a monthly quota, as the directory keeps it. Counters are named by digests, so without this one could
 * not be found to bill.
 *
 * @param key the id of the key whose counter it is, if it is one key's
 * @param subject what else tells it from the tenant's others
 */
public record MonthlyCounter(
        String id,
        String limitId,
        String limit,
        List<String> by,
        @Nullable String key,
        @Nullable String subject,
        String unit,
        long capacity,
        Mode mode) {

    static MonthlyCounter of(Charge charge, Request request, Caller caller) {
        Limit limit = charge.limit();
        return new MonthlyCounter(
                charge.counter().id(),
                limit.id(),
                limit.name(),
                limit.by().stream().map(By::toString).toList(),
                limit.keyOf(caller),
                Subjects.describe(limit, request, caller),
                limit.cost().unit(),
                limit.quota().capacity(),
                limit.quota().mode());
    }

    /** Enough of its limit to read it by. */
    public Limit asLimit() {
        return new Limit(
                limit,
                limitId,
                Layer.KEY,
                new Quota(Algorithm.FIXED_WINDOW, new Rate(capacity, Period.MONTH), capacity, 0, 0, mode),
                by.stream().map(By::of).toList(),
                true,
                new Coverage(List.of(), List.of(), List.of(), new AddressRanges(List.of()), Set.of()),
                Cost.in(unit),
                Set.of(),
                List.of(),
                null,
                new Origin("a former policy", 0),
                false);
    }
}
