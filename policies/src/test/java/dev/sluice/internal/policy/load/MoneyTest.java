package dev.sluice.internal.policy.load;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.Glob;
import dev.sluice.internal.policy.Platform;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.UsageKind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MoneyTest {

    private static final String PRICES = """
            prices:
              currency: usd
              models:
                big-*: {input: 2.50, cached-input: 0.25, cache-write: 3.125, output: 10}
                "*-mini": {input: "0,15", output: 0.60}
                long: {input: 0.01, output: 1_000_000}
                all:
                  {input: 2, cache-write: 3, cache-write-1h: 4, audio-input: 40, output: 10, search: 25,
                   long-context: {above: 1000, input: 4, output: 15}, tiers: {Flex: 0.5, fast: 6, us: 1.1}}
            """;

    private final Prices prices = Policies.valid(PRICES).platform().prices();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            50 USD/month          | 50000000
            50usd/d               | 50000000
            USD 0.50 per day      | 500000
            0,05 USD/h            | 50000
            0.000001 USD/m        | 1
            1_000_000 USD/month   | 1000000000000
            """)
    void moneyIsCountedInMillionths(String rate, long millionths) {
        assertThat(Policies.valid(PRICES + "ip: {a: '" + rate + "'}")
                        .platform()
                        .ip()
                        .all()
                        .get(0)
                        .quota()
                        .count())
                .isEqualTo(millionths);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            50 EUR/month                      | in USD
            1.000 USD/month                   | ambiguous
            0.0000001 USD/month               | six decimals
            100_000_001 USD/month             | at most 100_000_000
            {limit: 5 USD/d, cost: tokens}    | has no cost
            {limit: 5 USD/d, burst: 9}        | has no burst
            """)
    void aMistakeInABudgetIsNamed(String limit, String message) {
        assertThat(Policies.problems(PRICES + "ip:\n  a: " + limit))
                .singleElement()
                .asString()
                .contains(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {models: {a: {input: 1, output: 1}}}                             | missing field "currency"
            {currency: $, models: {a: {input: 1, output: 1}}}                | three letters
            {currency: USD, models: {a: {input: 0.000003, output: 1}}}       | price of one token
            {currency: USD, models: {a: {input: 1, output: 2.5e-6}}}         | price of one token
            {currency: USD, models: {a: {input: 1, output: 1, search: 0.01}}} | price of one search
            {currency: USD, models: {}}                                      | 1 to 1000 models
            {currency: USD, models: {a: {input: 1}}}                         | missing field "output"
            {currency: USD, models: {a: {input: -1, output: 1}}}             | such as 2.50
            {currency: USD, models: {a: {input: 1, output: 1, cached: 1}}}   | unknown field
            {currency: USD, models: {a: {input: 1, output: 1, tiers: {flex: 0}}}} | a factor above 0
            {currency: USD, models: {a: {input: 1, output: 1, tiers: {default: 2}}}} | the standard tier
            {currency: USD, models: {a: {input: 1, output: 1, long-context: {input: 2, output: 2}}}} | missing field "above"
            {currency: USD, models: {a*: {input: 1, output: 1}, ab: {input: 2, output: 2}}} | never used
            """)
    void aMistakeInThePricesIsNamed(String section, String message) {
        assertThat(Policies.problems("prices: " + section))
                .singleElement()
                .asString()
                .contains(message);
    }

    @Test
    void aTenantChangesABudgetInItsCurrency() {
        String platform = PRICES + "plans: {anonymous: reject, pro: {budget: 5 USD/month}}";

        assertThat(Policies.problems(platform, "{tenant: a, plan: pro, limits: {budget: 500 USD/month}}"))
                .isEmpty();
        assertThat(Policies.problems(platform, "{tenant: a, plan: pro, limits: {budget: 500/month}}"))
                .singleElement()
                .asString()
                .contains("write its currency");
    }

    @Test
    void eachKindOfTokenHasItsPriceAndTheSumIsRoundedUpOnce() {
        assertThat(prices.of("BIG-1", usageOf(1000, 600, 8, 100))).isEqualTo(980 + 150 + 25 + 1000);
        assertThat(prices.of("a-mini", usageOf(2, 1, 0, 1))).isEqualTo(1);
    }

    @ParameterizedTest
    @CsvSource({
        "all, CACHE_WRITE_1H, 400",
        "all, AUDIO_INPUT, 4000",
        "all, IMAGE_INPUT, 200",
        "all, AUDIO_OUTPUT, 1000",
        "all, SEARCH, 2500000",
        "big-1, CACHE_WRITE_1H, 313",
        "big-1, CACHED_AUDIO_INPUT, 25",
        "big-1, SEARCH, 1000000"
    })
    void aKindHasItsOwnPriceOrItsNearestKinds(String model, UsageKind kind, long ofAHundred) {
        Map<UsageKind, Long> counts = new HashMap<>();
        Stream.iterate(kind, Objects::nonNull, UsageKind::whole).forEach(whole -> counts.put(whole, 100L));

        assertThat(prices.of(model, TokenUsage.of(counts))).isEqualTo(ofAHundred);
    }

    @Test
    void aLongContextKeepsTheProportionsOfThePricesThatItLeavesOut() {
        assertThat(prices.of("all", TokenUsage.of(Map.of(UsageKind.INPUT, 2000L, UsageKind.AUDIO_INPUT, 2000L))))
                .isEqualTo(2000 * 80);
    }

    @Test
    void aPatternMayHaveGooglesPrefix() {
        Platform platform = Policies.valid("prices: {currency: USD, models: {models/a-*: {input: 1, output: 1}}}\n"
                        + "ip: {a: {limit: 1/d, when: {model: models/a-*}}}")
                .platform();

        assertThat(platform.prices().of("a-1")).isNotNull();
        assertThat(platform.ip()
                        .all()
                        .get(0)
                        .coverage()
                        .when()
                        .get(0)
                        .patterns()
                        .get(0)
                        .matches("a-1"))
                .isTrue();
    }

    @Test
    void eachPassIsPricedByItsOwnModelAndSize() {
        TokenUsage.Pass usual = TokenUsage.of(1000, 10).passes().get(0);
        TokenUsage.Pass large = TokenUsage.of(1001, 10).passes().get(0);

        assertThat(prices.of(
                        "all",
                        new TokenUsage(List.of(usual, large, new TokenUsage.Pass("big-1", usual.counts())), Set.of())))
                .isEqualTo(2100 + 4154 + 2600);
    }

    @ParameterizedTest
    @CsvSource({"flex, 26000", "fast us, 38200", "priority, 27000"})
    void tiersMultiplyThePricesOfTokens(String tiers, long price) {
        TokenUsage usage = TokenUsage.of(Map.of(UsageKind.INPUT, 1000L, UsageKind.SEARCH, 1L));

        assertThat(prices.of("all", new TokenUsage(usage.passes(), Set.of(tiers.split(" ")))))
                .isEqualTo(price);
    }

    @Test
    void aModelWithoutAPriceCostsAsMuchAsTheDearestForThatCall() {
        assertThat(prices.of("other", TokenUsage.of(1000, 0))).isEqualTo(2500);
        assertThat(prices.of(null, TokenUsage.of(0, 1))).isEqualTo(1_000_000);
    }

    @Test
    void noUsageOverflowsThePrice() {
        assertThat(prices.of("long", TokenUsage.of(Rate.MAX_COST, 3 * Rate.MAX_COST)))
                .isEqualTo(Rate.MAX_COST);
    }

    @ParameterizedTest
    @CsvSource({
        "a*b*c, aXbYc, true",
        "a*b*c, ABC, true",
        "a*a, a, false",
        "*, '', true",
        "a.c, abc, false",
        "a, ab, false",
        "*b*b, ab, false"
    })
    void aStarIsAnyText(String pattern, String value, boolean matches) {
        assertThat(new Glob(pattern).matches(value)).isEqualTo(matches);
    }

    private static TokenUsage usageOf(long input, long cached, long written, long output) {
        return TokenUsage.of(Map.of(
                UsageKind.INPUT,
                input,
                UsageKind.CACHED_INPUT,
                cached,
                UsageKind.CACHE_WRITE,
                written,
                UsageKind.OUTPUT,
                output));
    }
}
