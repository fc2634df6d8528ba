package dev.sluice.once;

import dev.sluice.decide.Decider;
import dev.sluice.filter.LimitArguments;
import dev.sluice.filter.RateLimitGatewayFilterFactory;
import dev.sluice.filter.SetupException;
import dev.sluice.identify.ExchangeBuffers;
import dev.sluice.store.AtomicKeyValueStore;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;

/** {@code Idempotency}, or {@code Idempotency=required} to refuse a POST or a PATCH without a key. */
public final class IdempotencyGatewayFilterFactory extends AbstractGatewayFilterFactory<LimitArguments> {
    /** Behind the limits, and ahead of Gateway's steps that read the body and write the response. */
    private static final int ORDER = RateLimitGatewayFilterFactory.DEFAULT_ORDER + 100;

    private final IdempotencyLock.@Nullable Services services;
    private final ExchangeBuffers buffers;
    private final Duration bodyDeadline;

    /** Takes null for a store that has no claims. */
    public IdempotencyGatewayFilterFactory(
            @Nullable AtomicKeyValueStore claims,
            Decider decider,
            ExchangeBuffers buffers,
            IdempotencySettings settings,
            Duration bodyDeadline) {
        super(LimitArguments.class);
        this.services = claims == null
                ? null
                : new IdempotencyLock.Services(claims, new StorageQuota(decider, settings), settings);
        this.buffers = buffers;
        this.bodyDeadline = bodyDeadline;
    }

    /** For the Java DSL. */
    public GatewayFilter filter(boolean required) {
        if (services == null) {
            throw new SetupException(
                    name() + ": sluice.store=sql cannot keep responses. Use Redis, or take this filter off its routes");
        }
        // The first use of a cipher reads files, which no event loop may.
        RecordCipher trial = new RecordCipher("", "");
        trial.open(trial.seal(IdempotencyRecord.running("")));
        return new IdempotencyFilter(services, buffers, required, bodyDeadline, ORDER);
    }

    @Override
    public List<String> shortcutFieldOrder() {
        return List.of("required");
    }

    @Override
    public GatewayFilter apply(LimitArguments arguments) {
        String required = arguments.getOrDefault("required", "false").toLowerCase(Locale.ROOT);
        if (!Set.of("required").containsAll(arguments.keySet())
                || !Set.of("required", "true", "false").contains(required)) {
            throw new SetupException(name() + ": expected no argument, or " + name()
                    + "=required. The rest is set under sluice.idempotency");
        }
        return filter(!required.equals("false"));
    }
}
