package dev.sluice.internal.policy;

import dev.sluice.request.Caller;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A customer and what its file says.
 *
 * @param limits its own limits, and its versions of the platform's
 * @param changed the names, in lower case, of the platform's limits that it has a version of or is freed from
 */
public record Tenant(
        String name,
        String plan,
        @Nullable ZoneId timeZone,
        @Nullable Integer billingDay,
        List<Limit> limits,
        Set<String> changed,
        Origin origin) {

    /** One of its callers, with the plan, the zone and the billing day that its file gives. */
    Caller enrol(Caller caller) {
        return new Caller(
                name,
                plan,
                caller.key(),
                caller.user(),
                timeZone == null ? caller.timeZone() : timeZone,
                billingDay == null ? caller.billingDay() : billingDay);
    }

    public boolean changes(Limit platformLimit) {
        return !changed.isEmpty() && changed.contains(platformLimit.name().toLowerCase(Locale.ROOT));
    }
}
