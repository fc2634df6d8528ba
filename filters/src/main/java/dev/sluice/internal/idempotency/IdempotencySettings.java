package dev.sluice.internal.idempotency;

import dev.sluice.internal.gateway.SetupException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The Idempotency filter.
 *
 * @param keepFor How long a key and its response are kept.
 * @param maxResponseSize The largest response body that is kept.
 * @param maxRequestSize The largest body of a request with a key.
 * @param maxPerCaller How much is kept for one tenant, or one set of credentials. By default 128MB, and at most a quarter of the total.
 * @param maxTotal How much is kept in all. By default 1GB, and in the memory store at most half of the heap.
 * @param longestRun How long a request is waited for once its client has left.
 * @param credentials The headers that tell unknown callers apart.
 */
public record IdempotencySettings(
        @DefaultValue("24h") Duration keepFor,
        @DefaultValue("256KB") DataSize maxResponseSize,
        @DefaultValue("1MB") DataSize maxRequestSize,
        @Nullable DataSize maxPerCaller,
        @Nullable DataSize maxTotal,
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
                        .filter(Objects::nonNull)
                        .anyMatch(size -> size.toKilobytes() < 4 || size.toGigabytes() > 512)) {
            throw new SetupException(
                    "sluice.idempotency: expected sizes of 1B to 64MB for one body, and of 4KB to 512GB for a caller and the total");
        }
    }
}
