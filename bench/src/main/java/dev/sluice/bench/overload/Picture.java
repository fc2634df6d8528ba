package dev.sluice.bench.overload;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Draws what was answered in time each second, with a panel for each way of protecting the upstream. */
final class Picture {

    private static final int PANEL = 210;
    private static final int GAP = 20;
    private static final int BASE = 190;
    private static final int HEIGHT_OF_CAPACITY = 120;
    private static final Map<Tenant, String> COLOURS =
            Map.of(Tenant.HIGHER, "#0b7285", Tenant.LIGHT, "#e8590c", Tenant.FLOODER, "#adb5bd");
    private static final Map<Tenant, String> NAMES =
            Map.of(Tenant.HIGHER, "A higher plan", Tenant.LIGHT, "A light tenant", Tenant.FLOODER, "The flooder");

    private final StringBuilder svg = new StringBuilder();

    private Picture() {}

    static String of(List<Outcome> outcomes) {
        Picture picture = new Picture();
        int width = GAP + outcomes.size() * (PANEL + GAP);
        picture.add(
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d 290' font-family='sans-serif' font-size='13' fill='#1b2530'>",
                width);
        picture.add("<rect width='100%%' height='100%%' fill='#fff'/>");
        for (int i = 0; i < outcomes.size(); i++) {
            picture.panel(outcomes.get(i), GAP + i * (PANEL + GAP));
        }
        int x = GAP;
        for (Tenant tenant : Tenant.values()) {
            picture.add(
                    "<rect x='%d' y='264' width='12' height='12' fill='%s'/>", x, requireNonNull(COLOURS.get(tenant)));
            picture.add("<text x='%d' y='275'>%s</text>", x + 18, requireNonNull(NAMES.get(tenant)));
            x += 130;
        }
        picture.add(
                "<text x='%d' y='275' text-anchor='end'>Answers in time, each second. The dashed line is the upstream's capacity.</text>",
                width - GAP);
        return picture.svg + "</svg>\n";
    }

    private void panel(Outcome outcome, int left) {
        add(
                "<text x='%d' y='24' font-weight='bold'>%s</text>",
                left, outcome.trial().protection().title.replace("`", ""));
        int step = PANEL / Load.END;
        for (Tenant upTo :
                Stream.of(Tenant.values()).sorted(Comparator.reverseOrder()).toList()) {
            String edge = IntStream.range(0, Load.END)
                    .mapToObj(second -> {
                        long served = outcome.between(second, second + 1)
                                .filter(call -> call.isServed() && call.tenant().compareTo(upTo) <= 0)
                                .count();
                        return "V%dh%d"
                                .formatted(
                                        BASE
                                                - Math.round(HEIGHT_OF_CAPACITY
                                                        * served
                                                        / outcome.trial().capacity()),
                                        step);
                    })
                    .collect(Collectors.joining());
            add("<path d='M%d %d%sV%2$dz' fill='%s'/>", left, BASE, edge, requireNonNull(COLOURS.get(upTo)));
        }
        add("<path d='M%d %dh%d' stroke='#1b2530' stroke-dasharray='4 3'/>", left, BASE - HEIGHT_OF_CAPACITY, PANEL);
        add("<path d='M%d %dh%dM%d %2$dv6' stroke='#1b2530'/>", left, BASE, PANEL, left + step * Load.LEAD_IN);
        add(
                "<text x='%d' y='%d' font-size='11'>A minute of flood starts here</text>",
                left + step * Load.LEAD_IN - 2, BASE + 17);
        add("<text x='%d' y='%d'>%.0f%% of capacity in time</text>", left, BASE + 38, outcome.goodput());
        add(
                "<text x='%d' y='%d'>Higher plan %.0f%%, light tenant %.0f%%</text>",
                left, BASE + 55, outcome.served(Tenant.HIGHER), outcome.served(Tenant.LIGHT));
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private void add(String format, Object... values) {
        svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
}
