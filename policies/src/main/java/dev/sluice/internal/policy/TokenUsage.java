package dev.sluice.internal.policy;

import dev.sluice.internal.algorithm.Rate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What one call to a model has used.
 *
 * @param passes never empty. There are several if the vendor ran a model more than once, as to compact or to ask an advisor
 * @param tiers the service tiers that the call ran in, other than the standard one
 */
public record TokenUsage(List<Pass> passes, Set<String> tiers) {

    public static final TokenUsage NONE = of(0, 0);

    /** The vendors' names for the standard tier. */
    private static final Set<String> STANDARD_TIER =
            Set.of("", "auto", "default", "standard", "on_demand", "global", "not_available", "unspecified");

    /**
     * One run of a model.
     *
     * @param model null for the call's own
     * @param counts each including its parts, which are cut down to fit in it
     */
    public record Pass(@Nullable String model, Map<UsageKind, Long> counts) {

        public Pass {
            Map<UsageKind, Long> fitting = new EnumMap<>(UsageKind.class);
            new TreeMap<>(counts).forEach((kind, count) -> {
                long fits = kind.whole() == null ? count : Math.min(count, withoutParts(kind.whole(), fitting));
                if (fits > 0) {
                    fitting.put(kind, Math.min(fits, Rate.MAX_COST));
                }
            });
            counts = Collections.unmodifiableMap(fitting);
        }

        public long count(UsageKind kind) {
            return counts.getOrDefault(kind, 0L);
        }

        /** The count of a kind, less those of its parts. */
        public long withoutParts(UsageKind kind) {
            return withoutParts(kind, counts);
        }

        private static long withoutParts(UsageKind kind, Map<UsageKind, Long> counts) {
            long rest = counts.getOrDefault(kind, 0L);
            for (Map.Entry<UsageKind, Long> other : counts.entrySet()) {
                rest -= other.getKey().whole() == kind ? other.getValue() : 0;
            }
            return rest;
        }
    }

    public static TokenUsage of(long input, long output) {
        return of(Map.of(UsageKind.INPUT, input, UsageKind.OUTPUT, output));
    }

    public static TokenUsage of(Map<UsageKind, Long> counts) {
        return new TokenUsage(List.of(new Pass(null, counts)), Set.of());
    }

    /** A vendor's name for a tier as a price list has it; null for the standard tier. */
    public static @Nullable String tierOf(String name) {
        String lower = name.strip().toLowerCase(Locale.ROOT);
        return STANDARD_TIER.contains(lower) ? null : lower.replaceFirst("^on_demand_", "");
    }

    public long count(UsageKind kind) {
        long sum = 0;
        for (Pass pass : passes) {
            sum += pass.count(kind);
        }
        return Math.min(sum, Rate.MAX_COST);
    }

    /** All of the input, cached or not. */
    public long input() {
        return count(UsageKind.INPUT);
    }

    /** All of the output, reasoning included. */
    public long output() {
        return count(UsageKind.OUTPUT);
    }

    /** The same with every pass on the call's own model. */
    public TokenUsage ofOneModel() {
        return passes.stream().allMatch(pass -> pass.model == null)
                ? this
                : new TokenUsage(
                        passes.stream().map(pass -> new Pass(null, pass.counts)).toList(), tiers);
    }

    /** The same with more of a kind in its last pass. */
    public TokenUsage plus(UsageKind kind, long more) {
        if (more == 0) {
            return this;
        }
        List<Pass> all = new ArrayList<>(passes);
        Pass last = all.remove(all.size() - 1);
        Map<UsageKind, Long> counts = new HashMap<>(last.counts);
        counts.merge(kind, more, Long::sum);
        all.add(new Pass(last.model, counts));
        return new TokenUsage(all, tiers);
    }
}
