package dev.sluice.internal.limiter;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.Cost;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A charge, and the steps by which a stream has taken more of the same counter. */
final class TakenCharges {

    private final List<TakenCharge> parts = new ArrayList<>(1);
    private final Charge charge;

    /** How much the request may use before it has to take more. */
    private long allowed;

    private long settledAt = -1;

    TakenCharges(LimitStatus status, Adjuster adjuster) {
        this.charge = status.charge();
        this.allowed = charge.cost();
        parts.add(new TakenCharge(status, adjuster));
    }

    /** The first. */
    Charge charge() {
        return charge;
    }

    /**
     * The step that a stream has to take of a budget before it goes on; null if there is none. Any other limit that it has
     * outrun goes into debt.
     */
    synchronized @Nullable Step keepUp(RequestOutcome.Usage soFar) {
        if (!(charge.limit().cost() instanceof Cost.PerToken cost) || soFar.costUnder(cost) <= allowed) {
            return null;
        }
        long shortfall = soFar.costUnder(cost) - allowed;
        long ahead = soFar.stepUnder(cost);
        if (ahead > 0 && charge.quota().isBudget() && charge.quota().canRefuse()) {
            return new Step(this, Math.min(shortfall + ahead, charge.quota().capacity()), shortfall);
        }
        allowed += shortfall + ahead;
        settle(soFar.costUnder(cost));
        return null;
    }

    /** Adds a step that was granted. The request may have ended meanwhile. */
    synchronized void add(long step, Acquisition.Granted granted) {
        allowed += step;
        granted.taken().stream()
                .filter(status -> status.charge().counter().equals(charge.counter()))
                .forEach(status -> parts.add(new TakenCharge(status, granted.adjuster())));
        if (settledAt >= 0) {
            settle(settledAt);
        }
    }

    /** Makes them add up to the true cost. What is given back comes from the latest. */
    synchronized void settle(long cost) {
        settledAt = cost;
        long rest = cost;
        for (int i = 0; i < parts.size(); i++) {
            long own = i == parts.size() - 1
                    ? rest
                    : Math.min(rest, parts.get(i).charge().cost());
            parts.get(i).settle(own);
            rest -= own;
        }
    }

    synchronized void renew() {
        parts.get(0).renew();
    }

    synchronized Mono<Void> written() {
        return Mono.when(parts.stream().map(TakenCharge::written).toList());
    }
}
