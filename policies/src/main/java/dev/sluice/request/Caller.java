package dev.sluice.request;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Who is calling. Tenants and plans are names, so their letter case does not matter.
 *
 * @param tenant the customer; if a tenant's file has this name, that file decides the plan
 * @param plan the plan whose limits apply; one that the policy lacks counts as {@code anonymous}
 * @param key what tells the tenant's keys apart; an id, not the secret
 * @param user the person or program behind the call
 */
public record Caller(
        @Nullable String tenant,
        String plan,
        @Nullable String key,
        @Nullable String user) {

    public static final String ANONYMOUS_PLAN = "anonymous";
    public static final Caller ANONYMOUS = new Caller(null, ANONYMOUS_PLAN, null, null);

    public Caller {
        tenant = tenant == null ? null : tenant.toLowerCase(Locale.ROOT);
        plan = plan.toLowerCase(Locale.ROOT);
    }

    public static Caller ofKey(String tenant, String plan, String key) {
        return new Caller(tenant, plan, key, null);
    }

    public Caller withPlan(String name) {
        return new Caller(tenant, name, key, user);
    }

    public Caller withUser(String name) {
        return new Caller(tenant, plan, key, name);
    }

    /** Leaves out the key and the user, which must not reach a log. */
    @Override
    public String toString() {
        return "Caller[tenant=" + tenant + ", plan=" + plan + "]";
    }
}
