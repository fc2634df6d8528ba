package dev.sluice.internal.keys;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.util.Collection;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a caller from the claims of a JWT, a principal or an introspected token.
 *
 * @param limitsClaim null if a token's numbers are not believed
 * @param defaultPlan the plan of a caller whose claims name none that exists
 * @param warn is told what is wrong with claims, in words that quote none
 */
public record Claims(
        String tenantClaim,
        String planClaim,
        String teamClaim,
        @Nullable String limitsClaim,
        String defaultPlan,
        Consumer<String> warn) {

    private static final Origin TOKEN = Origin.ofData("the token");
    private static final Origin KEY_SERVICE = Origin.ofData("the key service");

    /** The caller that a token stands for, who still has to be {@linkplain #enrol enrolled}. */
    public Caller callerOf(Map<String, Object> claims, @Nullable String subject) {
        return callerOf(
                claims, subject, OwnNumbers.read(limitsClaim == null ? null : find(claims, limitsClaim), TOKEN));
    }

    /** The same for the answer of a key service, whose numbers are always believed. */
    Caller ownerOfAKey(Map<String, Object> answer) {
        Object limits = limitsClaim == null ? null : find(answer, limitsClaim);
        return callerOf(
                answer,
                text(answer.get("sub")),
                OwnNumbers.read(limits == null ? answer.get("limits") : limits, KEY_SERVICE));
    }

    /** A zone, a day or a team that is none is left out. */
    private Caller callerOf(Map<String, Object> claims, @Nullable String subject, OwnNumbers numbers) {
        String issuer = text(claims.get("iss"));
        String zone = text(claims.get("time_zone"));
        String day = text(claims.get("billing_day"));
        Object team = find(claims, teamClaim);
        Caller caller = new Caller(
                text(find(claims, tenantClaim)),
                requireNonNullElse(text(find(claims, planClaim)), defaultPlan),
                null,
                issuer == null || subject == null ? subject : issuer + " " + subject,
                zone == null ? null : Alignment.zoneOf(zone.strip()),
                day == null ? null : Alignment.billingDayOf(day.strip()),
                text(team),
                numbers);
        if ((zone != null && caller.timeZone() == null) || (day != null && caller.billingDay() == null)) {
            warn.accept(
                    "A caller's time_zone or billing_day is ignored; expected a zone such as Europe/Berlin, and a day from 1 to 31");
        }
        if (team instanceof Collection || team instanceof Map) {
            warn.accept("A caller's " + teamClaim
                    + " is a list or an object, so no limit by team covers it; expected one name");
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

    /** The claim of just this name, which may be a URL. If there is none, a dot leads into a nested object. */
    private static @Nullable Object find(Map<?, ?> claims, String name) {
        Object found = claims.get(name);
        for (int dot = name.indexOf('.'); found == null && dot >= 0; dot = name.indexOf('.', dot + 1)) {
            if (claims.get(name.substring(0, dot)) instanceof Map<?, ?> nested) {
                found = find(nested, name.substring(dot + 1));
            }
        }
        return found;
    }
}
