package dev.sluice.internal.policy;

import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * A customer and what its file says.
 *
 * @param limits its own limits, and its versions of the platform's
 * @param changed the names, in lower case, of the platform's limits that it has a version of or is freed from
 */
public record Tenant(String name, String plan, List<Limit> limits, Set<String> changed, Origin origin) {

    public boolean changes(Limit platformLimit) {
        return !changed.isEmpty() && changed.contains(platformLimit.name().toLowerCase(Locale.ROOT));
    }
}
