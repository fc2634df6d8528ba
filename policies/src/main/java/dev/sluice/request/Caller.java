package dev.sluice.request;

import java.time.ZoneId;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Who is calling. Tenants and plans are names, so their letter case does not matter.
 *
 * @param tenant the customer; if a tenant's file has this name, that file decides the plan
 * @param plan the plan whose limits apply; one that the policy lacks counts as {@code anonymous}
 * @param key what tells the tenant's keys apart; an id, not the secret
 * @param user the person or program behind the call
 * @param timeZone where its days, weeks and months start; null for the platform's zone
 * @param billingDay the day on which its months start; null for the first
 */
public record Caller(
        @Nullable String tenant,
        String plan,
        @Nullable String key,
        @Nullable String user,
        @Nullable ZoneId timeZone,
        @Nullable Integer billingDay) {

    /** The attribute of an exchange that has its caller, once a filter has identified and admitted it. */
    public static final String ATTRIBUTE = Caller.class.getName();

    public static final String ANONYMOUS_PLAN = "anonymous";
    public static final Caller ANONYMOUS = new Caller(null, ANONYMOUS_PLAN, null, null);

    public Caller {
        tenant = tenant == null ? null : tenant.toLowerCase(Locale.ROOT);
        plan = plan.toLowerCase(Locale.ROOT);
        if (billingDay != null && (billingDay < 1 || billingDay > 31)) {
            throw new IllegalArgumentException("expected a billing day from 1 to 31");
        }
    }

    public Caller(@Nullable String tenant, String plan, @Nullable String key, @Nullable String user) {
        this(tenant, plan, key, user, null, null);
    }

    public static Caller ofKey(String tenant, String plan, String key) {
        return new Caller(tenant, plan, key, null);
    }

    public Caller withPlan(String name) {
        return new Caller(tenant, name, key, user, timeZone, billingDay);
    }

    public Caller withKey(@Nullable String id) {
        return new Caller(tenant, plan, id, user, timeZone, billingDay);
    }

    public Caller withUser(String name) {
        return new Caller(tenant, plan, key, name, timeZone, billingDay);
    }

    public Caller withCalendar(@Nullable ZoneId zone, @Nullable Integer day) {
        return new Caller(tenant, plan, key, user, zone, day);
    }

    /** Leaves out the key and the user, which must not reach a log. */
    @Override
    public String toString() {
        return "Caller[tenant=" + tenant + ", plan=" + plan + "]";
    }
}
