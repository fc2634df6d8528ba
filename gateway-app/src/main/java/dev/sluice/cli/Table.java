package dev.sluice.cli;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.Phrases;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.IntStream;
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
                : part > 0 && part * 1000 < whole
                        ? "<0.1%"
                        : String.format(Locale.ROOT, "%.1f%%", 100.0 * part / whole);
    }

    /** Such as "1,200 requests". */
    public static String counted(long count, String noun) {
        return text(count) + " " + noun + (count == 1 ? "" : "s");
    }

    public static String text(@Nullable Object cell) {
        return cell instanceof Long || cell instanceof Integer
                ? String.format(Locale.ROOT, "%,d", ((Number) cell).longValue())
                : Phrases.printable(Objects.toString(cell, ""));
    }

    /** The heading, and then a cell for each row. */
    record Column(boolean numeric, List<String> cells) {}

    /** The columns to show. One with nothing in it is left out. */
    List<Column> columns() {
        return IntStream.range(0, headings.size())
                .mapToObj(i -> new Column(
                        headings.get(i).startsWith(">"),
                        Stream.concat(
                                        Stream.of(headings.get(i).replaceFirst("^>", "")),
                                        rows.stream().map(row -> i < row.size() ? row.get(i) : ""))
                                .toList()))
                .filter(column -> column.cells().stream().skip(1).anyMatch(cell -> !cell.isEmpty()))
                .toList();
    }

    int height() {
        return rows.size() + 1;
    }

    @Override
    public String toString() {
        List<StringBuilder> lines =
                Stream.generate(StringBuilder::new).limit(height()).toList();
        for (Column column : columns()) {
            int width = column.cells().stream().mapToInt(String::length).max().orElseThrow();
            for (int line = 0; line < height(); line++) {
                lines.get(line)
                        .append(("%" + (column.numeric() ? "" : "-") + width + "s  ")
                                .formatted(column.cells().get(line)));
            }
        }
        return rows.isEmpty()
                ? ""
                : lines.stream()
                        .map(line -> line.toString().stripTrailing() + "\n")
                        .collect(joining());
    }
}
