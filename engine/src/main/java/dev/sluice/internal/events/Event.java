package dev.sluice.internal.events;

import dev.sluice.internal.policy.Digests;
import java.time.Instant;
import java.util.List;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.json.JsonMapper;

/**
 * Something that the user's systems are told of.
 *
 * @param id the same on every replica that raises it
 */
public record Event(String id, String type, Instant timestamp, Object data) {
    private static final int ID_LENGTH = 24;

    /** An id that follows from what makes an event the same one. */
    public static String idOf(List<String> identity) {
        return "evt_" + Digests.of(identity).substring(0, ID_LENGTH);
    }

    /** It as JSON in ASCII, so that no text can break a line of the log. */
    public String toJson() {
        return JsonMapper.shared()
                .writer()
                .with(JsonWriteFeature.ESCAPE_NON_ASCII)
                .writeValueAsString(this);
    }
}
