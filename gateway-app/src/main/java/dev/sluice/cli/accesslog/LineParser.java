package dev.sluice.cli.accesslog;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the lines of one log. A line is tried in the format of the one before, and then in each other, bare or wrapped. */
final class LineParser {

    private static final int MAX_WRAPPERS = 3;

    /** A format inside its wrappers, of which the outermost comes first. */
    private record Way(String name, List<Wrapper> wrappers, Layout layout) {}

    private final Formats formats;
    private final EntryReader entries;
    private @Nullable Way latest;

    /** What the log says of its own fields. */
    private Formats.@Nullable Named w3c;

    private boolean isFromIis;

    LineParser(Formats formats, EntryReader entries) {
        this.formats = formats;
        this.entries = entries;
    }

    Line parse(String characters) {
        if (characters.startsWith("#")) {
            return comment(characters);
        }
        Layout.Text line = new Layout.Text(characters);
        Line read = latest == null ? Line.Other.UNKNOWN : unwrapAndRead(latest, line);
        return read == Line.Other.UNKNOWN ? search(line, List.of()) : read;
    }

    private Line comment(String text) {
        isFromIis |= text.startsWith("#Software: Microsoft");
        if (formats.takesW3c() && text.startsWith(W3cLayout.DIRECTIVE)) {
            try {
                w3c = new Formats.Named(Formats.W3C, new W3cLayout(text, isFromIis));
            } catch (IllegalArgumentException lacksAField) {
                w3c = null;
            }
            latest = null;
        }
        return Line.Other.COMMENT;
    }

    private Line search(Layout.Text line, List<Wrapper> outer) {
        for (Formats.Named format : w3c == null ? formats.layouts() : List.of(w3c)) {
            Map<Field, String> fields = format.layout().fieldsOf(line);
            if (fields != null) {
                String wrappers = outer.stream().map(Wrapper::toString).collect(Collectors.joining(" and "));
                Way way = new Way(
                        format.name() + (outer.isEmpty() ? "" : ", wrapped by " + wrappers), outer, format.layout());
                Line read = read(way, fields, line);
                if (read != Line.Other.UNKNOWN) {
                    latest = way;
                    return read;
                }
            }
        }
        for (Wrapper wrapper : outer.size() < MAX_WRAPPERS ? Wrapper.values() : new Wrapper[0]) {
            Layout.Text inner = wrapper.unwrap(line);
            Line read = inner == null
                    ? Line.Other.UNKNOWN
                    : search(
                            inner,
                            Stream.concat(outer.stream(), Stream.of(wrapper)).toList());
            if (read != Line.Other.UNKNOWN) {
                return read;
            }
        }
        return Line.Other.UNKNOWN;
    }

    private Line unwrapAndRead(Way way, Layout.Text whole) {
        Layout.Text line = whole;
        for (Wrapper wrapper : way.wrappers()) {
            line = wrapper.unwrap(line);
            if (line == null) {
                return Line.Other.UNKNOWN;
            }
        }
        Map<Field, String> fields = way.layout().fieldsOf(line);
        return fields == null ? Line.Other.UNKNOWN : read(way, fields, line);
    }

    private Line read(Way way, Map<Field, String> fields, Layout.Text line) {
        Line read = entries.read(way.name(), fields);
        return read instanceof Entry entry ? way.layout().complete(entry, line) : read;
    }
}
