package dev.sluice.internal.observability;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.UsageKind;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.Map;

/** Counts tokens. The label of a model is its pattern in the prices, so no client can add a series. */
public record TokenMeters(MeterRegistry registry) implements RequestListener {

    private static final String WITHOUT_A_PRICE = "(no price)";

    @Override
    public void ended(RequestSummary summary) {
        RequestSummary.Tokens event = summary.tokens();
        if (event == null) {
            return;
        }
        Prices.Model priced = event.prices() == null
                ? null
                : event.prices().of(event.usage().call().model());
        Tags tags = Tags.of(
                "plan",
                event.caller().plan(),
                "model",
                priced == null ? WITHOUT_A_PRICE : priced.pattern().toString());
        TokenUsage tokens = requireNonNullElse(event.usage().tokens(), TokenUsage.NONE);
        long cached = tokens.count(UsageKind.CACHED_INPUT);
        long written = tokens.count(UsageKind.CACHE_WRITE);
        Map.of(
                        "input",
                        tokens.input() - cached - written,
                        "cached-input",
                        cached,
                        "cache-write",
                        written,
                        "output",
                        tokens.output())
                .forEach((type, count) -> registry.counter("sluice.tokens", tags.and("type", type))
                        .increment((double) count));
        registry.counter("sluice.usage.missing", tags)
                .increment(event.isEstimate() && event.usage().isWhole() ? 1 : 0);
    }
}
