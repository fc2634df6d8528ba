package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Placeholder;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.policy.Template;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.Wording;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Text;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code responses}, and a limit's {@code code}, {@code message} and {@code status}. */
record ResponseReader(Problems problems) {

    static final List<String> FIELDS = List.of("match", "headers", "body");

    private static final List<String> PLACEHOLDERS =
            Stream.of(Placeholder.values()).map(Placeholder::toString).toList();

    /** It also finds the {@code ${name}} and {@code {{name}}} of other tools, which would else be sent as text. */
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$?\\{++ ?(\\p{Alpha}[\\w.-]*+) ?}++");

    private static final Pattern NUMBER = Pattern.compile("-?(0|[1-9]\\d{0,30})(\\.\\d{1,30})?");

    private static final Pattern TAKEN_HEADER = Pattern.compile(
            "(content|access-control|x-sluice)-.*|transfer-encoding|connection|keep-alive|upgrade|te|trailer|date|host|location|set-cookie"
                    + "|retry-after|cache-control|www-authenticate|x-request-id");

    /** NGINX gets a refusal's body in a header. */
    private static final int MAX_LENGTH = 2000;

    List<ResponseFormat> formats(@Nullable Value section, Visibility visibility) {
        List<Value> entries = Problems.items(section);
        if (section != null && entries.size() > Limit.MAX_IN_ONE_PLACE) {
            problems.error(section.location(), "expected at most " + Limit.MAX_IN_ONE_PLACE + " entries");
        }
        List<ResponseFormat> formats = new ArrayList<>();
        for (Value entry : entries) {
            Fields fields = problems.fields(entry, FIELDS, "match, headers and body");
            if (formats.stream().anyMatch(earlier -> earlier.match().isEmpty())) {
                problems.warn(
                        entry.location(), "never used, since an earlier entry has no match and so takes every request");
            }
            if (fields != null) {
                formats.add(format(fields));
            }
            if (fields != null
                    && visibility.isHeadOnly()
                    && fields.get("headers") instanceof Fields names
                    && !names.entries().isEmpty()) {
                problems.warn(
                        names.location(),
                        "add these headers to the proxy's configuration, or its clients do not get them");
            }
        }
        return List.copyOf(formats);
    }

    Wording wording(Fields fields) {
        Value code = fields.get("code");
        Value message = fields.get("message");
        if (message instanceof Text text && text.text().contains("{" + Placeholder.REQUEST_ID + "}")) {
            problems.error(message.location(), "only the body in responses can have the request's id");
        }
        Integer status = problems.read(fields.get("status"), ResponseReader::status);
        return new Wording(
                problems.read(code, ResponseReader::code) != null && code instanceof Text text ? scalar(text) : null,
                problems.read(message, text -> text) != null && message instanceof Text text
                        ? bounded(string(text), text)
                        : null,
                requireNonNullElse(status, Wording.USUAL.status()));
    }

    private ResponseFormat format(Fields fields) {
        Value match = fields.get("match");
        Value headers = fields.get("headers");
        Value body = fields.get("body");
        if (match != null && Problems.items(match).isEmpty()) {
            problems.error(match.location(), "expected an endpoint such as /api/**, found nothing");
        }
        if (body instanceof Text) {
            problems.error(
                    body.location(),
                    "expected a mapping or a list, without quotes around it, as in {error: \"{detail}\"}");
        }
        return new ResponseFormat(
                problems.readEach(match, EndpointSyntax::parse),
                headers == null ? null : headers(headers),
                body == null ? null : bounded(template(body), body));
    }

    private Map<Placeholder, String> headers(Value written) {
        if (written.isBlank()) {
            problems.error(written.location(), "expected names of headers, or {} for none, found nothing");
        }
        Placeholder[] figures = Stream.of(Placeholder.values())
                .filter(Placeholder::isOfTheQuota)
                .toArray(Placeholder[]::new);
        Map<Placeholder, String> headers = new EnumMap<>(Placeholder.class);
        Set<String> seen = new HashSet<>();
        problems.entries(written, "names of headers, as in {remaining: X-Rate-Limit-Remaining}")
                .forEach((key, value) -> {
                    Placeholder figure =
                            problems.read(new Text(value.location(), key), text -> Syntax.choice(text, figures));
                    String name = problems.read(value, text -> {
                        if (TAKEN_HEADER.matcher(Syntax.headerName(text)).matches()
                                || !seen.add(Syntax.headerName(text))) {
                            throw new IllegalArgumentException("this header has another use");
                        }
                        return text;
                    });
                    if (figure != null && name != null && headers.put(figure, name) != null) {
                        problems.error(value.location(), "duplicate field");
                    }
                });
        return Collections.unmodifiableMap(headers);
    }

    private Template bounded(Template template, Value written) {
        if (String.valueOf(template.asWritten()).length() > MAX_LENGTH) {
            problems.error(written.location(), "expected at most " + MAX_LENGTH + " characters");
        }
        return template;
    }

    private Template template(Value value) {
        if (value instanceof Value.Items list) {
            return new Template.Sequence(
                    list.items().stream().map(this::template).toList());
        }
        if (value instanceof Text text) {
            return scalar(text) instanceof String ? string(text) : new Template.Constant(scalar(text));
        }
        Map<String, Template> entries = new LinkedHashMap<>();
        ((Fields) value).entries().forEach((name, entry) -> {
            if (entry instanceof Text text && text.written().isEmpty() && !text.isQuoted()) {
                problems.error(
                        entry.location(),
                        "expected a value or null, found nothing; put quotes around a placeholder, and around text with a comma");
            } else if (PLACEHOLDER.matcher(name).find()) {
                problems.error(entry.location(), "only a value can have a placeholder");
            }
            entries.put(name, template(entry));
        });
        return new Template.Mapping(entries);
    }

    /** What JSON would take a scalar for. So {@code no} and {@code 007} stay text. */
    private static @Nullable Object scalar(Text text) {
        if (text.isQuoted()) {
            return text.written();
        }
        if (NUMBER.matcher(text.text()).matches()) {
            return new BigDecimal(text.text());
        }
        return text.isBlank()
                ? null
                : text.is("true") || text.is("false") ? Boolean.valueOf(text.text()) : text.written();
    }

    private Template string(Text text) {
        List<Template> parts = new ArrayList<>();
        Matcher found = PLACEHOLDER.matcher(text.written());
        int end = 0;
        while (found.find()) {
            parts.add(new Template.Constant(text.written().substring(end, found.start())));
            String name = found.group(1);
            problems.readEach(new Text(text.location(), found.group()), whole -> placeholder(whole, name))
                    .forEach(placeholder -> parts.add(new Template.Variable(placeholder)));
            end = found.end();
        }
        parts.add(new Template.Constant(text.written().substring(end)));
        parts.removeIf(new Template.Constant("")::equals);
        return parts.size() == 1 ? parts.get(0) : new Template.Joined(List.copyOf(parts));
    }

    private static Placeholder placeholder(String written, String name) {
        if (!PLACEHOLDERS.contains(name)) {
            throw new IllegalArgumentException("unknown placeholder; " + Phrases.suggestion(name, PLACEHOLDERS));
        }
        if (!written.equals("{" + name + "}")) {
            throw new IllegalArgumentException("write a placeholder as {" + name + "}");
        }
        return Syntax.choice(name, Placeholder.values());
    }

    private static String code(String text) {
        if (!text.matches("[\\w.:/-]{1,128}")) {
            throw new IllegalArgumentException("expected a word or a number, such as out_of_credit");
        }
        return text;
    }

    private static int status(String text) {
        if (!text.matches("[45]\\d\\d")) {
            throw new IllegalArgumentException("expected a status from 400 to 599, such as 402");
        }
        return Integer.parseInt(text);
    }
}
