package dev.sluice.client;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.math.BigDecimal;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.annotation.JsonNaming;

/**
 * The answer to a worker.
 *
 * @param permit what settles the action, or renews its slots
 * @param repeated whether this had been done before, so that nothing has changed now
 * @param remaining what is left, by the limit's name
 * @param leaseSeconds how long its in-flight slots last unless they are renewed; null if it holds none
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonNaming(PropertyNamingStrategies.KebabCaseStrategy.class)
public record Grant(
        String permit,
        boolean repeated,
        Map<String, BigDecimal> remaining,
        @Nullable Long leaseSeconds) {}
