package dev.sluice.cli;

import java.util.List;

/** A report that can come out as text, Markdown or HTML. Whatever it is given stays text. */
public interface Page {
    /** Level 1 is the title. */
    void heading(int level, String text);

    void paragraph(String text);

    void list(List<String> items);

    void table(Table table);

    /** Two counts over time, of which the second is part of the first. A page that cannot draw leaves it out. */
    default void chart(Chart chart) {}

    String render();
}
