package dev.sluice.cli.docs;

import static java.util.Objects.requireNonNull;

import dev.sluice.cli.Page;
import dev.sluice.cli.Table;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.UsageKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.util.StringUtils;

/** The prices on the public page. */
final class PriceTable {

    private PriceTable() {}

    static void addTo(Page page, Prices prices) {
        List<UsageKind> kinds = prices.models().stream()
                .flatMap(model -> Stream.of(model.usual(), model.longContext()))
                .flatMap(ofModel -> Prices.stated(ofModel).keySet().stream())
                .distinct()
                .sorted()
                .toList();
        Table table = new Table(Stream.concat(Stream.of("Model"), kinds.stream().map(PriceTable::headingOf))
                .toArray(String[]::new));
        List<String> tiers = new ArrayList<>();
        for (Prices.Model model : prices.models()) {
            table.row(cells(model.pattern().toString(), model.usual(), kinds));
            if (model.longAbove() != Prices.Model.NEVER) {
                table.row(cells(
                        String.format(Locale.ROOT, "%s, above %,d input tokens", model.pattern(), model.longAbove()),
                        model.longContext(),
                        kinds));
            }
            model.tiers()
                    .forEach((tier, factor) -> tiers.add("In the tier " + tier + ", the tokens of " + model.pattern()
                            + " cost " + factor.stripTrailingZeros().toPlainString() + " times as much."));
        }
        page.heading(2, "Prices");
        page.paragraph("In " + prices.currency()
                + " for a million tokens. The first row that fits a model counts, and a model without one costs as much as the dearest."
                + (kinds.contains(UsageKind.SEARCH)
                        ? ""
                        : " A search of the web costs as much as 1,000 of a model's dearer tokens."));
        page.table(table);
        if (!tiers.isEmpty()) {
            page.list(tiers);
        }
    }

    private static String headingOf(UsageKind kind) {
        return ">"
                + (kind == UsageKind.SEARCH
                        ? "1,000 searches"
                        : StringUtils.capitalize(kind.toString().replace('-', ' ')));
    }

    private static Object[] cells(String name, Map<UsageKind, Long> prices, List<UsageKind> kinds) {
        return Stream.concat(
                        Stream.of(name), kinds.stream().map(kind -> Prices.decimal(requireNonNull(prices.get(kind)))))
                .toArray();
    }
}
