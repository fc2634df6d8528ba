package dev.sluice.filter;

import java.util.LinkedHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.HasRouteId;

/**
 * A filter's arguments: the fields of a limit, plus {@code name} and {@code order}.
 *
 * <p>It is a map so that Gateway hands over every argument. Binding to a bean would drop a misspelt one in silence.
 */
public final class LimitArguments extends LinkedHashMap<String, String> implements HasRouteId {

    private @Nullable String routeId;

    /** A rate, such as {@code 20/s}. */
    public LimitArguments limit(String rate) {
        return with("limit", rate);
    }

    public LimitArguments burst(long burst) {
        return with("burst", Long.toString(burst));
    }

    public LimitArguments name(String name) {
        return with("name", name);
    }

    /** Moves the filter to this place among the route's filters, where it makes a decision of its own. */
    public LimitArguments order(int order) {
        return with("order", Integer.toString(order));
    }

    /** Any field of a limit, as a policy file would have it. Several values make a list. */
    public LimitArguments with(String field, String... values) {
        for (int i = 0; i < values.length; i++) {
            put(values.length == 1 ? field : field + "." + i, values[i]);
        }
        return this;
    }

    @Override
    public void setRouteId(@Nullable String routeId) {
        this.routeId = routeId;
    }

    @Override
    public @Nullable String getRouteId() {
        return routeId;
    }
}
