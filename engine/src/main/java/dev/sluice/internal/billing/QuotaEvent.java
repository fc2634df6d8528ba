package dev.sluice.internal.billing;

import java.math.BigDecimal;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * A quota has run low, or out.
 *
 * @param id the same for one counter, period and threshold on every replica
 */
public record QuotaEvent(String id, String type, Instant timestamp, Data data) {

    /**
     * What it is about.
     *
     * @param period the month, for a monthly quota
     * @param percent the threshold of a warning
     * @param resets when all of the quota is back
     */
    public record Data(
            @Nullable String tenant,
            @Nullable String plan,
            String limit,
            @Nullable String key,
            @Nullable String subject,
            @Nullable String period,
            @Nullable Integer percent,
            BigDecimal used,
            BigDecimal capacity,
            String unit,
            boolean soft,
            Instant resets) {}

    /** It as JSON in ASCII, so that no text can break a line of the log. */
    String toJson() {
        ObjectNode json = JsonMapper.shared().valueToTree(this);
        json.withObjectProperty("data").removeNulls();
        return JsonMapper.shared()
                .writer()
                .with(JsonWriteFeature.ESCAPE_NON_ASCII)
                .writeValueAsString(json);
    }
}
