package dev.sluice.cli;

import static java.util.stream.Collectors.joining;

import dev.sluice.load.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Columns for a terminal. Every cell is made printable, since some hold what a client sent. */
public final class Table {
    private final List<String> headings;
    private final List<List<String>> rows = new ArrayList<>();

    /** A heading that starts with {@code >} is over numbers. */
    public Table(String... headings) {
        this.headings = List.of(headings);
    }

    public Table row(@Nullable Object... cells) {
        rows.add(Stream.of(cells).map(Table::text).toList());
        return this;
    }

    public static String percent(long part, long whole) {
        return whole == 0
                ? ""
                : String.format(
                        Locale.ROOT, part * 1000 < whole && part > 0 ? "%.3f%%" : "%.1f%%", 100.0 * part / whole);
    }

    public static String text(@Nullable Object cell) {
        return cell instanceof Long || cell instanceof Integer
                ? String.format(Locale.ROOT, "%,d", ((Number) cell).longValue())
                : Words.printable(Objects.toString(cell, ""));
    }

    /** A column with nothing in it is left out. */
    @Override
    public String toString() {
        List<StringBuilder> lines =
                Stream.generate(StringBuilder::new).limit(rows.size() + 1L).toList();
        for (int i = 0; i < headings.size(); i++) {
            int column = i;
            boolean right = headings.get(i).startsWith(">");
            List<String> cells = Stream.concat(
                            Stream.of(headings.get(i).substring(right ? 1 : 0)),
                            rows.stream().map(row -> row.get(column)))
                    .toList();
            int width = cells.stream().mapToInt(String::length).max().orElseThrow();
            if (cells.stream().skip(1).anyMatch(cell -> !cell.isEmpty())) {
                for (int line = 0; line < cells.size(); line++) {
                    lines.get(line).append(("%" + (right ? "" : "-") + width + "s  ").formatted(cells.get(line)));
                }
            }
        }
        return rows.isEmpty()
                ? ""
                : lines.stream()
                        .map(line -> line.toString().stripTrailing() + "\n")
                        .collect(joining());
    }
}
