package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.load.Value.Fields;
import java.util.Locale;

/**
 * A limit as it was written, which a tenant's file may lay its own fields over.
 *
 * @param owner the plan, tenant or route that it was written in; empty in the platform's other layers
 */
record Definition(String name, Layer layer, Home home, String owner, Fields fields) {

    /** Where a limit is written decides who shares its counters. */
    enum Home {
        PLATFORM,
        PLAN,
        TENANT,
        ROUTE,
        METERS
    }

    /** The name as it is compared. */
    String key() {
        return name.toLowerCase(Locale.ROOT);
    }

    Definition changedBy(Fields changes) {
        return new Definition(name, layer, home, owner, changes.over(fields));
    }
}
