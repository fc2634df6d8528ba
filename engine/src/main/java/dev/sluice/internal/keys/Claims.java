package dev.sluice.internal.keys;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.util.Collection;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a caller from the claims of a JWT, a principal or an introspected token.
 *
 * @param defaultPlan the plan of a caller whose claims name none that exists
 * @param warn is told what is wrong with claims, in words that quote none
 */
public record Claims(String tenantClaim, String planClaim, String defaultPlan, Consumer<String> warn) {

    /** The caller, who still has to be {@linkplain #enrol enrolled}. A zone or a day that is none is left out. */
    public Caller callerOf(Map<String, Object> claims, @Nullable String subject) {
        String issuer = text(claims.get("iss"));
        String zone = text(claims.get("time_zone"));
        String day = text(claims.get("billing_day"));
        Caller caller = new Caller(
                text(claims.get(tenantClaim)),
                requireNonNullElse(text(claims.get(planClaim)), defaultPlan),
                null,
                issuer == null || subject == null ? subject : issuer + " " + subject,
                zone == null ? null : Alignment.zoneOf(zone.strip()),
                day == null ? null : Alignment.billingDayOf(day.strip()));
        if ((zone != null && caller.timeZone() == null) || (day != null && caller.billingDay() == null)) {
            warn.accept(
                    "A caller's time_zone or billing_day is ignored; expected a zone such as Europe/Berlin, and a day from 1 to 31");
        }
        return caller;
    }

    /** Enrols the owner of a key that was looked up, which is not meant to be anonymous. */
    public Caller enrolKey(Caller caller, Policy policy) {
        Caller enrolled = enrol(caller, policy);
        if (enrolled.plan().equals(Caller.ANONYMOUS_PLAN)) {
            warn.accept(
                    "The key service names no plan of the policy for an active key, which therefore counts as anonymous");
        }
        return enrolled;
    }

    /** Puts a caller on a plan that exists. */
    public Caller enrol(Caller caller, Policy policy) {
        return policy.enrol(policy.hasPlan(caller.plan()) ? caller : caller.withPlan(defaultPlan));
    }

    /** A claim as text; null if it is missing, blank or more than one value. */
    public static @Nullable String text(@Nullable Object claim) {
        return claim == null
                        || claim instanceof Collection
                        || claim instanceof Map
                        || claim.toString().isBlank()
                ? null
                : claim.toString();
    }
}
