package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Glob;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.UsageKind;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.request.ModelCall;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code prices}. */
final class PricesReader {

    static final List<String> FIELDS = List.of("currency", "models");
    static final List<String> MODEL_FIELDS = kindsAnd("long-context", "tiers");
    static final List<String> LONG_CONTEXT_FIELDS = kindsAnd("above");

    private static final int MAX_MODELS = 1000;
    private static final long MAX_FACTOR = 100;
    private static final long MIN_FOR_A_THOUSAND_SEARCHES = 100_000;

    private PricesReader() {}

    /** The prices; null if they have an error. */
    static @Nullable Prices read(Value value, Problems problems) {
        int errors = problems.errorCount();
        Fields fields = problems.fields(value, FIELDS, "currency and models");
        if (fields == null) {
            return null;
        }
        String currency =
                problems.read(problems.required(fields, "currency", "a code such as USD"), PricesReader::currency);
        List<Prices.Model> models = new ArrayList<>();
        problems.entries(
                        problems.required(fields, "models", "prices by a pattern of the model's name"),
                        "prices by a pattern of the model's name")
                .forEach((pattern, prices) -> {
                    if (models.stream().anyMatch(earlier -> earlier.pattern().matches(pattern))) {
                        problems.warn(
                                prices.location(),
                                "this price is never used, as an earlier pattern fits the same models; move it up");
                    }
                    models.add(model(pattern, prices, problems));
                });
        if (problems.errorCount() == errors && (models.isEmpty() || models.size() > MAX_MODELS)) {
            problems.forbid(fields, "models", "expected 1 to " + MAX_MODELS + " models");
        }
        return currency == null || problems.errorCount() > errors ? null : new Prices(currency, List.copyOf(models));
    }

    private static Prices.Model model(String pattern, Value value, Problems problems) {
        Fields fields = problems.fields(
                value, MODEL_FIELDS, "the prices of a million tokens, such as {input: 2.50, output: 10}");
        Map<UsageKind, Long> usual = given(fields, problems);
        Value section = fields == null ? null : fields.get("long-context");
        Fields longContext = section == null
                ? null
                : problems.fields(
                        section,
                        LONG_CONTEXT_FIELDS,
                        "prices above a size, such as {above: 200_000, input: 5, output: 15}");
        Long above = longContext == null
                ? null
                : problems.read(
                        problems.required(longContext, "above", "a number of input tokens"), RateSyntax::positiveCount);
        Map<UsageKind, Long> dearer = given(longContext, problems);
        Map<UsageKind, Long> completed = Prices.completed(usual);

        return new Prices.Model(
                new Glob(ModelCall.withoutCollection(pattern)),
                completed,
                requireNonNullElse(above, Prices.Model.NEVER),
                above == null ? completed : Prices.scaled(completed, dearer),
                tiers(fields == null ? null : fields.get("tiers"), problems));
    }

    private static Map<UsageKind, Long> given(@Nullable Fields fields, Problems problems) {
        Map<UsageKind, Long> prices = new EnumMap<>(UsageKind.class);
        for (UsageKind kind : UsageKind.ALL) {
            Value value = fields == null
                    ? null
                    : switch (kind) {
                        case INPUT -> problems.required(fields, "input", "the price of a million tokens");
                        case OUTPUT ->
                            problems.required(fields, "output", "the price of a million tokens, which may be 0");
                        default -> fields.get(kind.toString());
                    };
            Long price = problems.read(value, PricesReader::ofAMillionTokens);
            if (value != null && price != null) {
                if (kind == UsageKind.SEARCH && price > 0 && price < MIN_FOR_A_THOUSAND_SEARCHES) {
                    problems.warn(
                            value.location(),
                            "this looks like the price of one search; expected that of a thousand, such as 10");
                }
                prices.put(kind, price);
            }
        }
        return prices;
    }

    private static Map<String, BigDecimal> tiers(@Nullable Value value, Problems problems) {
        Map<String, BigDecimal> tiers = new TreeMap<>();
        problems.entries(value, "a factor for each tier, such as {flex: 0.5, priority: 2}")
                .forEach((name, text) -> {
                    BigDecimal factor = problems.read(text, PricesReader::factor);
                    if (TokenUsage.tierOf(name) == null) {
                        problems.error(
                                text.location(), "the standard tier has the prices above, so it takes no factor");
                    } else if (factor != null && tiers.put(TokenUsage.tierOf(name), factor) != null) {
                        problems.error(text.location(), "duplicate tier");
                    }
                });
        return tiers;
    }

    private static BigDecimal factor(String text) {
        BigDecimal factor = Prices.decimal(RateSyntax.millionths(text));
        if (factor.signum() == 0 || factor.compareTo(BigDecimal.valueOf(MAX_FACTOR)) > 0) {
            throw new IllegalArgumentException("expected a factor above 0 and up to " + MAX_FACTOR + ", such as 0.5");
        }
        return factor;
    }

    private static List<String> kindsAnd(String... more) {
        return Stream.concat(UsageKind.ALL.stream().map(UsageKind::toString), Stream.of(more))
                .toList();
    }

    private static long ofAMillionTokens(String text) {
        if (text.matches("0[.,]0000\\d*[1-9]\\d*|[\\d.]+[eE]-\\d+")) {
            throw new IllegalArgumentException(
                    "this looks like the price of one token; expected that of a million, such as 2.50");
        }
        return RateSyntax.millionths(text);
    }

    private static String currency(String text) {
        if (!text.matches("\\p{Alpha}{3}")) {
            throw new IllegalArgumentException("expected a code of three letters, such as USD");
        }
        return text.toUpperCase(Locale.ROOT);
    }
}
