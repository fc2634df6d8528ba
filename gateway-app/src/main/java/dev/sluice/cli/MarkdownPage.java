package dev.sluice.cli;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** GitHub's Markdown. */
public final class MarkdownPage implements Page {
    private static final Pattern MARKUP = Pattern.compile("[\\\\`*_\\[\\]<>|&~{]");

    private final List<String> blocks = new ArrayList<>();

    @Override
    public void heading(int level, String text) {
        blocks.add("#".repeat(level) + " " + escape(text));
    }

    @Override
    public void paragraph(String text) {
        blocks.add(escape(text));
    }

    @Override
    public void list(List<String> items) {
        blocks.add(items.stream().map(item -> "- " + escape(item)).collect(joining("\n")));
    }

    @Override
    public void table(Table table) {
        List<Table.Column> columns = table.columns();
        List<String> lines = new ArrayList<>();
        for (int i = 0; i < table.height(); i++) {
            int line = i;
            lines.add(columns.stream()
                    .map(column -> escape(column.cells().get(line)))
                    .collect(joining(" | ", "| ", " |")));
        }
        lines.add(1, "|---".repeat(columns.size()) + "|");
        blocks.add(String.join("\n", lines));
    }

    @Override
    public String render() {
        return String.join("\n\n", blocks) + "\n";
    }

    private static String escape(String text) {
        return MARKUP.matcher(Table.text(text)).replaceAll("\\\\$0");
    }
}
