package dev.sluice.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.algorithm.Division;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.springframework.core.io.ClassPathResource;
import org.springframework.web.util.HtmlUtils;

/** One file that needs nothing else, and runs no script. */
public final class HtmlPage implements Page {
    private static final int CHART_HEIGHT = 100;

    private final StringBuilder body = new StringBuilder();
    private String title = "";

    @Override
    public void heading(int level, String text) {
        title = level == 1 ? text : title;
        body.append(element("h" + level, text)).append('\n');
    }

    @Override
    public void paragraph(String text) {
        body.append(element("p", text)).append('\n');
    }

    @Override
    public void list(List<String> items) {
        body.append(items.stream().map(item -> element("li", item)).collect(joining("\n", "<ul>", "</ul>\n")));
    }

    @Override
    public void table(Table table) {
        List<Table.Column> columns = table.columns();
        body.append("<div class=\"scroll\"><table>\n");
        for (int line = 0; line < table.height(); line++) {
            body.append("<tr>");
            for (Table.Column column : columns) {
                String tag = line == 0 ? "th" : "td";
                body.append("<%s%s data-heading=\"%s\">%s</%s>"
                        .formatted(
                                tag,
                                column.numeric() ? " class=\"number\"" : "",
                                escape(column.cells().get(0)),
                                escape(column.cells().get(line)),
                                tag));
            }
            body.append("</tr>\n");
        }
        body.append("</table></div>\n");
    }

    /** Draws two counts over time. Each count has its own scale: refusals would vanish beside the requests. One bar, or none, is no chart. */
    @Override
    public void chart(Chart chart) {
        if (chart.wholes().size() > 1) {
            heading(2, "Over time");
            bars(chart, chart.wholeLabel(), chart.wholes(), "whole");
            bars(chart, chart.partLabel(), chart.parts(), "part");
        }
    }

    private void bars(Chart chart, String label, List<Long> counts, String kind) {
        long most = counts.stream().max(Long::compare).orElse(0L);
        if (most == 0) {
            return;
        }
        String caption = escape(label + " in each " + Dates.length(chart.step()).replaceFirst("^1 ", "") + ", at most "
                + Table.text(most));
        body.append(
                "<figure><figcaption>%s</figcaption><svg class=\"%s\" role=\"img\" aria-label=\"%s\" viewBox=\"0 0 %s %s\" preserveAspectRatio=\"none\">\n"
                        .formatted(caption, kind, caption, counts.size(), CHART_HEIGHT));
        for (int i = 0; i < counts.size(); i++) {
            if (counts.get(i) > 0) {
                long height = Division.up(counts.get(i) * CHART_HEIGHT, most);
                body.append("<rect x=\"%s.1\" y=\"%s\" width=\"0.8\" height=\"%s\">%s</rect>\n"
                        .formatted(
                                i,
                                CHART_HEIGHT - height,
                                height,
                                element(
                                        "title",
                                        Dates.moment(chart.start()
                                                        .plus(chart.step().multipliedBy(i))) + ": "
                                                + Table.text(counts.get(i)))));
            }
        }
        body.append("</svg><div class=\"axis\">")
                .append(element("span", Dates.moment(chart.start())))
                .append(element(
                        "span", Dates.moment(chart.start().plus(chart.step().multipliedBy(counts.size())))))
                .append("</div></figure>\n");
    }

    @Override
    public String render() {
        try {
            return new ClassPathResource("page.html", HtmlPage.class)
                    .getContentAsString(UTF_8)
                    .formatted(escape(title), body);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String element(String tag, String text) {
        return "<" + tag + ">" + escape(text) + "</" + tag + ">";
    }

    private static String escape(String text) {
        return HtmlUtils.htmlEscape(Table.text(text), UTF_8.name());
    }
}
