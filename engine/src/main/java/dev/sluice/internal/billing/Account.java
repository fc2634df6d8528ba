package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.sluice.internal.policy.Level;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.time.ZoneId;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A tenant as it was last seen.
 *
 * @param hadAFile whether the policy gave its plan then
 * @param numbers those that its callers brought for the limits that they all share
 */
public record Account(
        String tenant,
        String plan,
        @Nullable ZoneId timeZone,
        @Nullable Integer billingDay,
        boolean hadAFile,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable SeenNumbers numbers) {

    /** A tenant of which only a file tells. */
    static Account inAFile(String tenant, String plan) {
        return new Account(tenant, plan, null, null, true, null);
    }

    public static Account of(Caller caller, Policy policy) {
        String tenant = requireNonNull(caller.tenant());
        return new Account(
                tenant,
                caller.plan(),
                caller.timeZone(),
                caller.billingDay(),
                policy.givesAPlanTo(tenant),
                SeenNumbers.of(policy.numbersOf(caller, Level.TENANT)));
    }

    public Caller asCaller() {
        return new Caller(tenant, plan, null, null, timeZone, billingDay, null, SeenNumbers.read(numbers));
    }

    boolean describes(Caller caller) {
        return plan.equals(caller.plan())
                && Objects.equals(timeZone, caller.timeZone())
                && Objects.equals(billingDay, caller.billingDay());
    }
}
