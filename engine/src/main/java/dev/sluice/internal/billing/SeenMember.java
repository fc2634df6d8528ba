package dev.sluice.internal.billing;

import com.fasterxml.jackson.annotation.JsonInclude;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * One of a tenant's keys or teams, as it was last seen.
 *
 * @param key null for a team
 * @param numbers only those for limits of its own level
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record SeenMember(
        @Nullable String key,
        @Nullable String team,
        @Nullable SeenNumbers numbers) {

    /** A key without a team or numbers is stored as just its id. */
    Object stored() {
        return key != null && team == null && numbers == null ? key : this;
    }

    static SeenMember read(JsonNode stored) {
        return stored.isString()
                ? new SeenMember(stored.asString(), null, null)
                : JsonMapper.shared().treeToValue(stored, SeenMember.class);
    }
}
