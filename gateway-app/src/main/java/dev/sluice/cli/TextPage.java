package dev.sluice.cli;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;

/** A page for a terminal. */
public final class TextPage implements Page {
    private final List<String> blocks = new ArrayList<>();

    /** A table's own headings say enough. */
    @Override
    public void heading(int level, String text) {}

    @Override
    public void paragraph(String text) {
        blocks.add(Table.text(text) + "\n");
    }

    @Override
    public void list(List<String> items) {
        blocks.add(items.stream().map(item -> "- " + Table.text(item) + "\n").collect(joining()));
    }

    @Override
    public void table(Table table) {
        blocks.add(table.toString());
    }

    @Override
    public String render() {
        return blocks.stream().filter(block -> !block.isEmpty()).collect(joining("\n"));
    }
}
