package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Glob;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.load.Value.Fields;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Reads {@code prices}. */
final class PricesReader {

    static final List<String> FIELDS = List.of("currency", "models");
    static final List<String> MODEL_FIELDS = List.of("input", "cached-input", "cache-write", "output");

    private static final int MAX_MODELS = 1000;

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
        if (fields == null) {
            return new Prices.Model(new Glob(pattern), 0, 0, 0, 0);
        }
        long input = price(problems.required(fields, "input", "the price of a million tokens"), 0, problems);
        return new Prices.Model(
                new Glob(pattern),
                input,
                price(fields.get("cached-input"), input, problems),
                price(fields.get("cache-write"), input, problems),
                price(
                        problems.required(fields, "output", "the price of a million tokens, which may be 0"),
                        0,
                        problems));
    }

    private static long price(@Nullable Value value, long otherwise, Problems problems) {
        return requireNonNullElse(problems.read(value, PricesReader::ofAMillionTokens), otherwise);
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
