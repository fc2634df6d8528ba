package dev.sluice.internal.idempotency;

import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.store.AtomicKeyValueStore;
import dev.sluice.internal.store.MemoryKeyValueStore;
import dev.sluice.internal.time.TimeSource;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;

/** Makes the {@code Idempotency} filter of each route. All of them share one store and its caps. */
public final class IdempotencyFilters {

    private final IdempotencyLock.@Nullable Services services;
    private final ExchangeBuffers buffers;
    private final Duration bodyDeadline;

    /** Takes null for a store that cannot keep records. */
    public IdempotencyFilters(
            @Nullable AtomicKeyValueStore records,
            RateLimiter limiter,
            ExchangeBuffers buffers,
            IdempotencySettings settings,
            Duration bodyDeadline,
            TimeSource clock) {
        this.services = records == null
                ? null
                : new IdempotencyLock.Services(
                        records,
                        new StorageQuota(limiter, settings, records instanceof MemoryKeyValueStore),
                        settings,
                        clock);
        this.buffers = buffers;
        this.bodyDeadline = bodyDeadline;
    }

    public GatewayFilter create(boolean required, int order) {
        if (services == null) {
            throw new SetupException(
                    "Idempotency: sluice.store=sql cannot keep responses. Use Redis, or take this filter off its routes");
        }
        // The first use of a cipher reads files, which no event loop may.
        RecordCipher trial = RecordCipher.ofVersion1(List.of(), "");
        trial.open(trial.seal(IdempotencyRecord.running("", new Sender("", "", ""), Instant.EPOCH)));
        return new IdempotencyFilter(services, buffers, required, bodyDeadline, order);
    }
}
