package dev.sluice.cli.accesslog;

import dev.sluice.internal.request.RequestPath;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A log that describes itself, in a line {@code #Fields:}. IIS and CloudFront write such logs. */
final class W3cLayout implements Layout {

    static final String DIRECTIVE = "#Fields:";

    private static final Map<String, String> VARIABLES = Map.of(
            "c-ip",
            "remote_addr",
            "x-forwarded-for",
            "http_x_forwarded_for",
            "cs(x-forwarded-for)",
            "http_x_forwarded_for",
            "cs-method",
            "request_method",
            "cs-uri",
            "request_uri",
            "cs-uri-stem",
            "uri",
            "cs-uri-query",
            "args",
            "sc-status",
            "status",
            "cs(user-agent)",
            "http_user_agent",
            "date-time",
            "time_iso8601");

    private final TextLayout columns;
    private final boolean isFromIis;
    private final boolean isFromCloudFront;

    /** Throws an {@link IllegalArgumentException} if the directive lacks what every request needs. */
    W3cLayout(String directive, boolean saysItIsFromIis) {
        String fields = directive.substring(DIRECTIVE.length()).strip().toLowerCase(Locale.ROOT);
        this.isFromIis = saysItIsFromIis || fields.contains("sc-win32-status");
        this.isFromCloudFront = fields.contains("x-edge-");
        String duration = isFromIis ? "request_time_ms" : "request_time";
        this.columns = new TextLayout(Stream.of(fields.replaceFirst("\\bdate\\s+time(?!\\S)", "date-time")
                        .split("\\s+", -1))
                .map(field -> field.equals("time-taken") ? duration : VARIABLES.getOrDefault(field, "other"))
                .collect(Collectors.joining(" $", "$", "")));
    }

    /** Undoes what each server does to keep spaces out of its values. */
    @Override
    public @Nullable Map<Field, String> fieldsOf(Text line) {
        Map<Field, String> fields = columns.fieldsOf(line);
        if (fields != null && isFromCloudFront) {
            fields.replaceAll(
                    (field, text) -> field == Field.USER_AGENT ? RequestPath.decode(text) : text.replace("%25", "%"));
        } else if (fields != null && isFromIis) {
            fields.computeIfPresent(Field.USER_AGENT, (field, text) -> text.replace('+', ' '));
        }
        return fields;
    }
}
