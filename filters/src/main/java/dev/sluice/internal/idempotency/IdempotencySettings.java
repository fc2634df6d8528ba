package dev.sluice.internal.idempotency;

import dev.sluice.internal.gateway.SetupException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The Idempotency filter.
 *
 * @param keepFor How long a key and its response are kept.
 * @param maxResponseSize The largest response body that is kept.
 * @param maxRequestSize The largest body of a request with a key.
 * @param maxPerCaller How much is kept for one set of credentials.
 * @param maxTotal How much is kept in all.
 * @param longestRun How long a request is waited for once its client has left.
 * @param credentials The headers that tell callers apart.
 */
public record IdempotencySettings(
        @DefaultValue("24h") Duration keepFor,
        @DefaultValue("256KB") DataSize maxResponseSize,
        @DefaultValue("1MB") DataSize maxRequestSize,
        @DefaultValue("16MB") DataSize maxPerCaller,
        @DefaultValue("128MB") DataSize maxTotal,
        @DefaultValue("5m") Duration longestRun,

        @DefaultValue({"X-API-Key", "Authorization", "Cookie"})
        List<String> credentials) {
    public IdempotencySettings {
        if (keepFor.toSeconds() < 1 || keepFor.toDays() > 90 || longestRun.toMillis() < 1) {
            throw new SetupException(
                    "sluice.idempotency: expected keep-for from 1s to 90d, and a longest-run of at least 1ms");
        }
        if (Stream.of(maxResponseSize, maxRequestSize).anyMatch(size -> size.toBytes() < 1 || size.toMegabytes() > 64)
                || Stream.of(maxPerCaller, maxTotal)
                        .anyMatch(size -> size.toKilobytes() < 4 || size.toGigabytes() > 512)) {
            throw new SetupException(
                    "sluice.idempotency: expected sizes of 1B to 64MB for one body, and of 4KB to 512GB for a caller and the total");
        }
    }
}
