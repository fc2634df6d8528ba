package dev.sluice.internal.policy;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.request.Caller;
import java.text.Normalizer;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A customer and what its file says.
 *
 * @param plan null if its callers bring their own
 * @param changes what it has of its own on each plan that it can be on
 * @param teams by name
 * @param keys by id. Only those with a team or numbers are here
 */
public record Tenant(
        String name,
        @Nullable String plan,
        @Nullable ZoneId timeZone,
        @Nullable Integer billingDay,
        Map<String, Changes> changes,
        Map<String, Member> teams,
        Map<String, Member> keys,
        Origin origin) {

    /**
     * How a tenant's limits differ from its plan's. Names are in lower case.
     *
     * @param limits its own limits, and its versions of the platform's
     * @param changed the platform's limits that it has a version of or is freed from
     * @param numbered the limits whose count the file gives
     */
    public record Changes(List<Limit> limits, Set<String> changed, Set<String> numbered) {

        public static final Changes NONE = new Changes(List.of(), Set.of(), Set.of());

        public boolean replace(Limit platformLimit) {
            return !changed.isEmpty() && changed.contains(platformLimit.name().toLowerCase(Locale.ROOT));
        }
    }

    /** A team, or a key with the team that it is in. */
    public record Member(@Nullable String team, OwnNumbers numbers) {

        static final Member NONE = new Member(null, OwnNumbers.NONE);
    }

    /** The name of a tenant, a team or a key as a file has it. */
    public static String label(String text) {
        return Normalizer.normalize(text, Normalizer.Form.NFKC).toLowerCase(Locale.ROOT);
    }

    public Changes on(String callersPlan) {
        return changes.getOrDefault(requireNonNullElse(plan, callersPlan), Changes.NONE);
    }

    /** Its own limits and its versions of the platform's, on any plan. */
    public Stream<Limit> limits() {
        return changes.values().stream().flatMap(own -> own.limits().stream());
    }

    /** One of its callers, with the plan, the calendar and the team that its file gives. */
    Caller enrol(Caller caller) {
        String team = keyOf(caller).team();
        return new Caller(
                name,
                requireNonNullElse(plan, caller.plan()),
                caller.key(),
                caller.user(),
                timeZone == null ? caller.timeZone() : timeZone,
                billingDay == null ? caller.billingDay() : billingDay,
                team == null ? caller.team() : team,
                caller.limits());
    }

    boolean hasMembers() {
        return !teams.isEmpty() || !keys.isEmpty();
    }

    Member teamOf(Caller caller) {
        return caller.team() == null ? Member.NONE : teams.getOrDefault(caller.team(), Member.NONE);
    }

    /** An entry for an OAuth app holds for each of its users. */
    Member keyOf(Caller caller) {
        if (caller.key() == null || keys.isEmpty()) {
            return Member.NONE;
        }
        String id = caller.key().toLowerCase(Locale.ROOT);
        return keys.getOrDefault(id, keys.getOrDefault(ApiKey.withoutUser(id), Member.NONE));
    }
}
