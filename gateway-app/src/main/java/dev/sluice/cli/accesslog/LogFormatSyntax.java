package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNullElse;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Turns a format as a server's configuration has it into the language of {@link TextLayout}. */
final class LogFormatSyntax {

    private static final Pattern DIRECTIVE =
            Pattern.compile("(?s)(?:log_format\\s+\\S+(?:\\s+escape=\\w+)?|LogFormat)\\s+(.*)");
    private static final Pattern QUOTED_PART = Pattern.compile("'((?:[^'\\\\]|\\\\.)*+)'|\"((?:[^\"\\\\]|\\\\.)*+)\"");
    private static final Pattern APACHE = Pattern.compile("%[<>]?!?[\\d,]*[<>]?(?:\\{([^}]*)})?(\\^t[io]|[A-Za-z%])");

    /** Parts of a time that are written apart, and that the time before them takes in. */
    private static final Pattern END_OF_A_TIME = Pattern.compile("[. ]%\\{(?:begin:|end:)?(?:[mu]sec_frac|%z)}t");

    private static final Map<String, String> APACHE_VARIABLES = Map.of(
            "h",
            "remote_addr",
            "a",
            "remote_addr",
            "l",
            "remote_ident",
            "u",
            "remote_user",
            "r",
            "request",
            "m",
            "request_method",
            "U",
            "uri",
            "q",
            "args",
            "s",
            "status",
            "D",
            "request_time_us");

    private LogFormatSyntax() {}

    /** Reads NGINX's {@code log_format} or Apache's {@code LogFormat}, with or without the rest of its directive. */
    static String ofServer(String written) {
        Matcher directive = DIRECTIVE.matcher(written.strip());
        String text = directive.matches() || written.strip().startsWith("'")
                ? QUOTED_PART
                        .matcher(written)
                        .results()
                        .map(part -> requireNonNullElse(part.group(1), part.group(2)))
                        .collect(Collectors.joining())
                : written;
        text = text.replace("\\\"", "\"").replace("\\t", "\t").strip();
        return text.contains("$")
                ? text
                : APACHE.matcher(END_OF_A_TIME.matcher(text).replaceAll(""))
                        .replaceAll(found -> Matcher.quoteReplacement(ofApache(found.group(2), found.group(1))));
    }

    private static String ofApache(String letter, @Nullable String given) {
        String argument = requireNonNullElse(given, "");
        return switch (letter) {
            case "%" -> "%";
            case "t" ->
                argument.isEmpty() ? "[$start_time]" : argument.startsWith("end:") ? "${msec}" : "${start_time}";
            case "T" -> "${request_time" + (argument.matches("[mu]s") ? "_" + argument : "") + "}";
            case "i" -> "${http_" + argument.replaceAll("\\W", "_") + "}";
            default -> "${" + (argument.isEmpty() ? APACHE_VARIABLES.getOrDefault(letter, "other") : "other") + "}";
        };
    }
}
