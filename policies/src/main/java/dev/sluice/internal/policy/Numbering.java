package dev.sluice.internal.policy;

import dev.sluice.request.Caller;
import java.util.List;
import java.util.ListIterator;
import java.util.Locale;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds the number that a limit has for one caller: in a file for its key, its team or its tenant, or else the caller's own. */
record Numbering(Platform platform, @Nullable Tenant tenant, Caller caller) {

    /** Gives limits their numbers, and takes out those that become unlimited and are not {@code kept}. */
    void applyTo(List<Limit> limits, Predicate<Limit> kept) {
        if (caller.limits().isEmpty() && (tenant == null || !tenant.hasMembers())) {
            return;
        }
        for (ListIterator<Limit> each = limits.listIterator(); each.hasNext(); ) {
            Limit limit = each.next();
            LimitNumber number = numberOf(limit);
            if (number != null && !number.isUnlimited()) {
                each.set(limit.withCount(number.count(), number.origin()));
            } else if (number != null && !kept.test(limit)) {
                each.remove();
            }
        }
    }

    /** Null if the limit stays as it is. */
    private @Nullable LimitNumber numberOf(Limit limit) {
        if (tenant != null) {
            LimitNumber ofKey = valid(tenant.keyOf(caller).numbers(), limit, Level.KEY);
            LimitNumber inTheFile =
                    ofKey != null ? ofKey : valid(tenant.teamOf(caller).numbers(), limit, Level.TEAM);
            if (inTheFile != null
                    || tenant.on(caller.plan()).numbered().contains(limit.name().toLowerCase(Locale.ROOT))) {
                return inTheFile;
            }
        }
        return valid(OwnNumbers.of(caller), limit, Level.TENANT);
    }

    private @Nullable LimitNumber valid(OwnNumbers numbers, Limit limit, Level whose) {
        LimitNumber number = numbers.named(limit.name());
        return number != null && whose.objectionTo(limit) == null && platform.objectionTo(number, limit) == null
                ? number
                : null;
    }
}
