package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A format in the language of NGINX's {@code log_format}, compiled to one regular expression. A variable takes only values of
 * its own shape, so that a line with its fields in another order does not fit.
 */
final class TextLayout implements Layout {

    private static final Pattern VARIABLE = Pattern.compile("\\$(?:\\{(\\w+)}|(\\w+))");

    private static final String NUMBER = "[-+]?\\d++(?:\\.\\d++)?|-?";
    private static final String HOP = "[\\w.:%\\[\\]-]+";
    private static final String TIME =
            "(?:\\d\\d?/\\w{3}/\\d{4}[: ]|\\d{4}-\\d\\d-\\d\\d[T \\t])\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d++)?"
                    + "(?:Z| ?[-+]\\d\\d:?\\d\\d)?|\\d{10,19}(?:\\.\\d++)?";

    /** An address where a format has none is a client that would be missed. */
    private static final String NO_ADDRESS = "(?!\\[?(?:(?:\\d{1,3}\\.){3}\\d|\\p{XDigit}{0,4}:\\p{XDigit}{0,4}:))";

    /** Text without a quote or an escape. Java runs this form several times faster than a possessive one. */
    private static final String PLAIN = "(?>[^\"\\\\]*)";

    private static final String NAME = NO_ADDRESS + "[^\\s\"\\[-][^\\s\"]{0,255}";

    /** The shapes of variables, by a pattern of their names. */
    private static final Map<String, String> SHAPES = Map.ofEntries(
            Map.entry("remote_addr", HOP + "(?:, ?" + HOP + "){0,20}"),
            Map.entry("msec|time_iso8601|time_local|start_time", TIME),
            Map.entry("status", "[1-5]\\d\\d|0(?:0\\d)?|-1?"),
            Map.entry(
                    "request_time.*|.*bytes_sent|(request|content)_length|(remote|server)_port|connection_requests",
                    NUMBER),
            Map.entry("processing_times", "(?:" + NUMBER + ") (?:" + NUMBER + ") (?:" + NUMBER + ")"),
            Map.entry("remote_ident", "-|" + NAME),
            Map.entry("remote_user", "-|\"\"|" + NAME + "(?: " + NAME + "){0,4}?|"),
            Map.entry("virtual_host", "(?=[\\w.-]*[A-Za-z])[\\w.-]++(?::\\d++)?"),
            Map.entry("aws_request_ids", "[\\w=-]{16,64}+(?: [\\w=-]{16,64}+)?"),
            Map.entry("aws_protocol", "HTTP/[\\d.]++"),
            Map.entry("whole_number", "\\d++"),
            Map.entry("is_args", "\\??"),
            Map.entry("rest", ".*"));

    /** What the other variables cannot start with. A referrer is neither a request nor a user agent. */
    private static final Map<String, String> EXCLUDED =
            Map.of("http_referer", NO_ADDRESS + "(?![A-Z]++ /|[A-Za-z][\\w-]*+/\\d)", "http_user_agent", NO_ADDRESS);

    /** It is kept, because a new one for each line is costly. */
    private final ThreadLocal<Matcher> matcher;

    /** What each group of the expression holds. */
    private final List<Field> groups = new ArrayList<>();

    /** Throws an {@link IllegalArgumentException} if the description lacks what every request needs. */
    TextLayout(String description) {
        List<MatchResult> variables = VARIABLE.matcher(description).results().toList();
        List<String> names = variables.stream()
                .map(variable ->
                        requireNonNullElse(variable.group(1), variable.group(2)).toLowerCase(Locale.ROOT))
                .toList();
        Map<Integer, Field> wanted = new HashMap<>();
        for (Field field : Field.values()) {
            field.variables().stream()
                    .filter(names::contains)
                    .findFirst()
                    .ifPresent(name -> wanted.put(names.indexOf(name), field));
        }
        StringBuilder expression = new StringBuilder();
        int end = 0;
        for (int i = 0; i < names.size(); i++) {
            expression.append(
                    literal(description.substring(end, variables.get(i).start())));
            end = variables.get(i).end();
            Field field = wanted.get(i);
            if (field != null) {
                groups.add(field);
            }
            expression
                    .append(field == null ? "(?:" : "(")
                    .append(shapeOf(names.get(i), description.substring(end)))
                    .append(')');
        }
        Pattern pattern = Pattern.compile(expression + literal(description.substring(end)), Pattern.DOTALL);
        this.matcher = ThreadLocal.withInitial(() -> pattern.matcher(""));
        String lacking = Field.lacking(groups::contains);
        if (lacking != null) {
            throw new IllegalArgumentException(
                    "it has no " + lacking + ". It needs $remote_addr, a time such as $time_local, "
                            + "and $request; or in Apache's language %h, %t and %r");
        }
    }

    @Override
    public @Nullable Map<Field, String> fieldsOf(Text line) {
        Matcher match = matcher.get().reset(line.characters());
        if (!match.matches()) {
            return null;
        }
        Map<Field, String> fields = new EnumMap<>(Field.class);
        for (int i = 0; i < groups.size(); i++) {
            fields.put(groups.get(i), match.group(i + 1));
        }
        return fields;
    }

    private static String literal(String text) {
        return Stream.of(text.split(" ", -1))
                .map(part -> part.isEmpty() ? "" : Pattern.quote(part))
                .collect(Collectors.joining("[ \\t]"));
    }

    private static String shapeOf(String name, String following) {
        return SHAPES.entrySet().stream()
                .filter(shape -> name.matches(shape.getKey()))
                .map(Map.Entry::getValue)
                .findAny()
                .orElseGet(() -> EXCLUDED.getOrDefault(name, "") + upTo(following, name));
    }

    /** Any text up to what follows it in the description. */
    private static String upTo(String following, String name) {
        char next = following.isEmpty() ? ' ' : following.charAt(0);
        if (next == '"') {
            // Not every server escapes a quote, so one closes the field only before what the format has next.
            String after =
                    following.length() > 1 && following.charAt(1) != '$' ? literal(following.substring(1, 2)) : " ";
            return PLAIN + "(?:(?:\\\\.|\"(?!" + after + "|$))" + PLAIN + ")*+";
        }
        if (next == '$') {
            return name.equals("uri") ? "[^?\\s\"]*+" : "[^/?\\s\"]*+";
        }
        if (next != ' ') {
            return "[^" + ("]}|;,)'\t".indexOf(next) < 0 ? "\\s" : "") + "\\x{" + Integer.toHexString(next) + "}]*+";
        }
        if (name.equals("request") || name.equals("http_user_agent")) {
            return ".*?";
        }
        return name.startsWith("upstream_") || name.endsWith("forwarded_for") ? "(?:[^\\s,]++|, ?| : )*+" : "(?>\\S*)";
    }
}
