package dev.sluice.request;

import java.time.ZoneId;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Who is calling. Tenants, plans and teams are names, so their letter case does not matter.
 *
 * @param tenant the customer; if a tenant's file has this name and a plan, that file decides the plan
 * @param plan the plan whose limits apply; one that the policy lacks counts as {@code anonymous}
 * @param key what tells the tenant's keys apart; an id, not the secret
 * @param user the person or program behind the call
 * @param timeZone where its days, weeks and months start; null for the platform's zone
 * @param billingDay the day on which its months start; null for the first
 * @param team the part of the tenant that it belongs to
 * @param limits its own numbers for its plan's limits, by their names, such as {@code 250 USD/lifetime}
 */
public record Caller(
        @Nullable String tenant,
        String plan,
        @Nullable String key,
        @Nullable String user,
        @Nullable ZoneId timeZone,
        @Nullable Integer billingDay,
        @Nullable String team,
        Map<String, String> limits) {

    /** The attribute of an exchange that has its caller, once a filter has identified and admitted it. */
    public static final String ATTRIBUTE = Caller.class.getName();

    public static final String ANONYMOUS_PLAN = "anonymous";
    public static final Caller ANONYMOUS = new Caller(null, ANONYMOUS_PLAN, null, null);

    public Caller {
        tenant = tenant == null ? null : tenant.toLowerCase(Locale.ROOT);
        plan = plan.toLowerCase(Locale.ROOT);
        team = team == null || team.isBlank() ? null : team.toLowerCase(Locale.ROOT);
        if (billingDay != null && (billingDay < 1 || billingDay > 31)) {
            throw new IllegalArgumentException("expected a billing day from 1 to 31");
        }
    }

    public Caller(
            @Nullable String tenant,
            String plan,
            @Nullable String key,
            @Nullable String user,
            @Nullable ZoneId timeZone,
            @Nullable Integer billingDay) {
        this(tenant, plan, key, user, timeZone, billingDay, null, Map.of());
    }

    public Caller(@Nullable String tenant, String plan, @Nullable String key, @Nullable String user) {
        this(tenant, plan, key, user, null, null);
    }

    public static Caller ofKey(String tenant, String plan, String key) {
        return new Caller(tenant, plan, key, null);
    }

    public Caller withPlan(String name) {
        return new Caller(tenant, name, key, user, timeZone, billingDay, team, limits);
    }

    public Caller withKey(@Nullable String id) {
        return new Caller(tenant, plan, id, user, timeZone, billingDay, team, limits);
    }

    public Caller withUser(String name) {
        return new Caller(tenant, plan, key, name, timeZone, billingDay, team, limits);
    }

    public Caller withCalendar(@Nullable ZoneId zone, @Nullable Integer day) {
        return new Caller(tenant, plan, key, user, zone, day, team, limits);
    }

    public Caller withTeam(@Nullable String name) {
        return new Caller(tenant, plan, key, user, timeZone, billingDay, name, limits);
    }

    /** The map is read once, when the caller is handed to Sluice. */
    public Caller withLimits(Map<String, String> numbers) {
        return new Caller(tenant, plan, key, user, timeZone, billingDay, team, numbers);
    }

    /** Leaves out the key and the user, which must not reach a log. */
    @Override
    public String toString() {
        return "Caller[tenant=" + tenant + ", plan=" + plan + "]";
    }
}
