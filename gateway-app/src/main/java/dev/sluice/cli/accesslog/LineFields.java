package dev.sluice.cli.accesslog;

import java.util.ArrayList;
import java.util.List;

/** The fields of a line: words, and text in quotes or brackets. One that is missing is "-", as logs write it. */
final class LineFields {
    private static final int MOST = 30;

    private final List<String> fields = new ArrayList<>();

    LineFields(String line, int from) {
        int at = from;
        while (at < line.length() && fields.size() < MOST) {
            char first = line.charAt(at);
            if (first == ' ' || first == '\t') {
                at++;
            } else if (first == '"' || first == '[') {
                int end = endOf(line, at + 1, first == '"' ? '"' : ']');
                fields.add(line.substring(at + 1, end));
                at = end + 1;
            } else {
                int end = endOf(line, at, ' ');
                fields.add(line.substring(at, end));
                at = end;
            }
        }
    }

    int size() {
        return fields.size();
    }

    String get(int index) {
        return index < fields.size() ? fields.get(index) : "-";
    }

    boolean isNumber(int index) {
        return !Double.isNaN(parse(get(index)));
    }

    /** 0 for anything else, such as the -1 of a request that was not answered. */
    double number(int index) {
        double number = parse(get(index));
        return Double.isNaN(number) ? 0 : number;
    }

    /** Digits with an optional fraction, and none of the other things that Java would read. */
    private static double parse(String text) {
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            if ((next < '0' || next > '9') && (i == 0 || i != text.indexOf('.'))) {
                return Double.NaN;
            }
        }
        return text.isEmpty() ? Double.NaN : Double.parseDouble(text);
    }

    /**
     * Where a field ends. A quote or a bracket closes a field only before a space, since not every server escapes those
     * inside it.
     */
    private static int endOf(String line, int from, char closing) {
        int end = line.indexOf(closing, from);
        while (end >= 0
                && closing != ' '
                && end + 1 < line.length()
                && (line.charAt(end + 1) != ' ' || isEscaped(line, end))) {
            end = line.indexOf(closing, end + 1);
        }
        return end < 0 ? line.length() : end;
    }

    private static boolean isEscaped(String line, int at) {
        int backslashes = 0;
        while (line.charAt(at - 1 - backslashes) == '\\') {
            backslashes++;
        }
        return backslashes % 2 == 1;
    }
}
