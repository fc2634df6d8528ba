package dev.sluice.internal.policy;

import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Rate;
import java.math.BigDecimal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What models cost. All money is in millionths of the currency. */
public record Prices(String currency, List<Model> models) {

    private static final int DECIMALS = 6;
    private static final long MILLION = 1_000_000;

    /** The prices of the models that fit a pattern, for a million tokens. */
    public record Model(Glob pattern, long input, long cachedInput, long cacheWrite, long output) {}

    /** The first entry that fits a model; null if none does. */
    public @Nullable Model of(@Nullable String model) {
        for (Model entry : models) {
            if (model != null && entry.pattern().matches(model)) {
                return entry;
            }
        }
        return null;
    }

    /** The price of a call, rounded up. A model without a price costs as much as the dearest would. */
    public long of(@Nullable String model, TokenUsage usage) {
        Model known = of(model);
        return known != null
                ? priceOf(known, usage)
                : models.stream()
                        .mapToLong(entry -> priceOf(entry, usage))
                        .max()
                        .orElseThrow();
    }

    /** An amount in whole units of the currency, with at least two decimals. */
    public static BigDecimal decimal(long millionths) {
        BigDecimal exact = BigDecimal.valueOf(millionths, DECIMALS).stripTrailingZeros();
        return exact.setScale(Math.max(2, exact.scale()));
    }

    private static long priceOf(Model entry, TokenUsage usage) {
        long[] tokens = {usage.uncachedInput(), usage.cachedInput(), usage.cacheWrite(), usage.output()};
        long[] prices = {entry.input(), entry.cachedInput(), entry.cacheWrite(), entry.output()};
        long whole = 0;
        long rest = 0;
        for (int i = 0; i < tokens.length; i++) {
            Division part = Division.of(tokens[i], prices[i], MILLION);
            whole += part.quotient();
            rest += part.remainder();
        }
        return Math.min(whole + Division.up(rest, MILLION), Rate.MAX_COUNT);
    }
}
