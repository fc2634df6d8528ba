package dev.sluice.filter;

import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.idempotency.IdempotencyFilters;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;

/** {@code Idempotency}, or {@code Idempotency=required} to refuse a POST or a PATCH without a key. */
public final class IdempotencyGatewayFilterFactory extends AbstractGatewayFilterFactory<LimitArguments> {
    /**
     * Its place among the filters: behind the limits, and ahead of Gateway's steps that read the body and write the
     * response.
     */
    private static final int ORDER = RateLimitGatewayFilterFactory.DEFAULT_ORDER + 100;

    private final IdempotencyFilters filters;

    IdempotencyGatewayFilterFactory(IdempotencyFilters filters) {
        super(LimitArguments.class);
        this.filters = filters;
    }

    /** The filter, for the Java DSL. */
    public GatewayFilter filter(boolean required) {
        return filters.create(required, ORDER);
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
