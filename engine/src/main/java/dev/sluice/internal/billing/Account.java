package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;

import dev.sluice.request.Caller;
import java.time.ZoneId;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A tenant as it was last seen.
 *
 * @param hadAFile whether the policy had it then
 */
public record Account(
        String tenant,
        String plan,
        @Nullable ZoneId timeZone,
        @Nullable Integer billingDay,
        boolean hadAFile) {

    public static Account of(Caller caller, boolean hadAFile) {
        return new Account(
                requireNonNull(caller.tenant()), caller.plan(), caller.timeZone(), caller.billingDay(), hadAFile);
    }

    public Caller asCaller() {
        return new Caller(tenant, plan, null, null, timeZone, billingDay);
    }

    boolean describes(Caller caller) {
        return plan.equals(caller.plan())
                && Objects.equals(timeZone, caller.timeZone())
                && Objects.equals(billingDay, caller.billingDay());
    }
}
