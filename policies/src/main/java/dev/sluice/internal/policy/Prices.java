package dev.sluice.internal.policy;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Rate;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What models cost. All money is in millionths of the currency. */
public record Prices(String currency, List<Model> models) {

    private static final int DECIMALS = 6;

    private static final Set<UsageKind> COMMON =
            Set.of(UsageKind.INPUT, UsageKind.CACHED_INPUT, UsageKind.CACHE_WRITE, UsageKind.OUTPUT);

    /** A price is for a million tokens, or for a thousand searches. */
    private static final long TOKENS_PER_SEARCH = 1000;

    /**
     * The prices of the models that fit a pattern.
     *
     * @param usual a price for every kind
     * @param longContext the same for a pass whose input is above {@code longAbove}
     * @param tiers what a service tier multiplies the prices of tokens by
     */
    public record Model(
            Glob pattern,
            Map<UsageKind, Long> usual,
            long longAbove,
            Map<UsageKind, Long> longContext,
            Map<String, BigDecimal> tiers) {

        public static final long NEVER = Long.MAX_VALUE;

        /** In millionths of a millionth. */
        private BigDecimal priceOf(TokenUsage.Pass pass, Set<String> ranIn) {
            Map<UsageKind, Long> prices = pass.count(UsageKind.INPUT) > longAbove ? longContext : usual;
            BigDecimal factor = BigDecimal.ONE;
            for (String tier : ranIn) {
                factor = factor.multiply(tiers.getOrDefault(tier, BigDecimal.ONE));
            }
            BigDecimal sum = BigDecimal.ZERO;
            for (UsageKind kind : pass.counts().keySet()) {
                sum = sum.add(BigDecimal.valueOf(pass.withoutParts(kind))
                        .multiply(BigDecimal.valueOf(requireNonNull(prices.get(kind))))
                        .multiply(kind == UsageKind.SEARCH ? BigDecimal.valueOf(TOKENS_PER_SEARCH) : factor));
            }
            return sum;
        }
    }

    /** A price for every kind. One that is not given is that of its whole, and a search's that of a thousand of the dearer tokens. */
    public static Map<UsageKind, Long> completed(Map<UsageKind, Long> given) {
        Map<UsageKind, Long> all = new EnumMap<>(UsageKind.class);
        for (UsageKind kind : UsageKind.ALL) {
            all.put(kind, given.getOrDefault(kind, nearest(kind, all)));
        }
        return all;
    }

    /** The prices of a long context. One that is not given keeps its usual proportion to its whole's. */
    public static Map<UsageKind, Long> scaled(Map<UsageKind, Long> usual, Map<UsageKind, Long> given) {
        Map<UsageKind, Long> all = new EnumMap<>(UsageKind.class);
        usual.forEach((kind, price) -> {
            long whole = kind.whole() == null ? 0 : nearest(kind, usual);
            all.put(
                    kind,
                    given.getOrDefault(
                            kind,
                            whole == 0
                                    ? price
                                    : Division.of(price, nearest(kind, all), whole)
                                            .quotient()));
        });
        return all;
    }

    /** The prices that are worth showing: those of input, output and the cache, and any other that is not its nearest kind's. */
    public static Map<UsageKind, BigDecimal> stated(Map<UsageKind, Long> prices) {
        Map<UsageKind, BigDecimal> stated = new EnumMap<>(UsageKind.class);
        prices.forEach((kind, price) -> {
            if (COMMON.contains(kind) || price != nearest(kind, prices)) {
                stated.put(kind, decimal(price));
            }
        });
        return stated;
    }

    private static long nearest(UsageKind kind, Map<UsageKind, Long> prices) {
        return kind == UsageKind.SEARCH
                ? Math.max(prices.getOrDefault(UsageKind.INPUT, 0L), prices.getOrDefault(UsageKind.OUTPUT, 0L))
                : kind.whole() == null ? 0 : prices.getOrDefault(kind.whole(), 0L);
    }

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
        BigDecimal sum = BigDecimal.ZERO;
        for (TokenUsage.Pass pass : usage.passes()) {
            Model known = of(pass.model() == null ? model : pass.model());
            sum = sum.add(
                    known != null
                            ? known.priceOf(pass, usage.tiers())
                            : models.stream()
                                    .map(entry -> entry.priceOf(pass, usage.tiers()))
                                    .reduce(BigDecimal.ZERO, BigDecimal::max));
        }
        return sum.movePointLeft(DECIMALS)
                .setScale(0, RoundingMode.CEILING)
                .min(BigDecimal.valueOf(Rate.MAX_COST))
                .longValue();
    }

    /** An amount in whole units of the currency, with at least two decimals. */
    public static BigDecimal decimal(long millionths) {
        BigDecimal exact = BigDecimal.valueOf(millionths, DECIMALS).stripTrailingZeros();
        return exact.setScale(Math.max(2, exact.scale()));
    }
}
