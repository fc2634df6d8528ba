package dev.sluice.internal.policy.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.policy.Endpoint;
import dev.sluice.internal.policy.Phrases;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.springframework.web.util.UriUtils;
import org.springframework.web.util.pattern.PatternParseException;

/** {@code METHOD /path}. It refuses the patterns that Spring would accept but no request would ever match. */
final class EndpointSyntax {

    private static final List<String> METHODS = List.of(
            "GET",
            "HEAD",
            "POST",
            "PUT",
            "PATCH",
            "DELETE",
            "OPTIONS",
            "TRACE",
            "QUERY",
            "PROPFIND",
            "PROPPATCH",
            "MKCOL",
            "COPY",
            "MOVE",
            "LOCK",
            "UNLOCK",
            "REPORT",
            "SEARCH",
            "PURGE");
    private static final Pattern ENDPOINT = Pattern.compile("(?:(\\p{Alpha}++) )?(/.*)");
    private static final Pattern VARIABLE = Pattern.compile("\\{[^/]*}");
    private static final Pattern TYPED_VARIABLE = Pattern.compile("\\{\\w++:\\p{Alpha}++}");
    private static final Pattern ESCAPES = Pattern.compile("(?:%\\p{XDigit}{2})++");
    private static final Pattern CONSTRAINED_VARIABLE =
            Pattern.compile("(\\{[^/{}:]++:)((?:\\\\.|\\{[^/{}]*+}|[^/{}])++)}");

    /** In a regular expression: what may hold a parenthesis that opens no group, or else the start of a capturing group. */
    private static final Pattern GROUP = Pattern.compile("(\\\\.|\\[(?:\\\\.|[^]])++])|\\((?:\\?<\\w++>|(?!\\?))");

    private static final int MAX_LENGTH = 1024;

    private record Mistake(Pattern sign, String advice) {
        Mistake(String sign, String advice) {
            this(Pattern.compile(sign), advice);
        }
    }

    private static final List<Mistake> MISTAKES = List.of(
            new Mistake(" |,/", "expected one endpoint; write several as a list, and a space in a path as %20"),
            new Mistake("[?#]", "a pattern covers the path only, not the query"),
            new Mistake("/[:<\\[]\\w", "write a path variable as {name}"),
            new Mistake(
                    "//|;|/\\.\\.?(/|$)|(?i)%2f",
                    "write the path without //, ;, %2F or dot segments; those spellings are covered"),
            new Mistake(
                    "\\.[*+](/|$)|\\$$|[|\\\\]|[^/]\\*\\*|\\*\\*[^/]",
                    "a pattern is not a regular expression; * is one segment and ** is any number"));

    private EndpointSyntax() {}

    static Endpoint parse(String text) {
        Matcher endpoint = ENDPOINT.matcher(text);
        if (text.length() > MAX_LENGTH || !endpoint.matches()) {
            throw new IllegalArgumentException(
                    "expected an optional method and a path that starts with a slash, such as POST /login or /api/**");
        }
        String method = endpoint.group(1) == null ? null : method(endpoint.group(1));
        String path = endpoint.group(2);
        if (TYPED_VARIABLE.matcher(path).find()) {
            throw new IllegalArgumentException(
                    "a path variable has no type; write {id}, or {id:[0-9]+} with a regular expression");
        }
        String withoutVariables = VARIABLE.matcher(path).replaceAll("x");
        for (Mistake mistake : MISTAKES) {
            if (mistake.sign().matcher(withoutVariables).find()) {
                throw new IllegalArgumentException(mistake.advice());
            }
        }
        try {
            return new Endpoint(
                    method,
                    CONSTRAINED_VARIABLE
                            .matcher(decode(path))
                            .replaceAll(variable -> Matcher.quoteReplacement(
                                    variable.group(1) + withoutCaptures(variable.group(2)) + "}")));
        } catch (PatternParseException | PatternSyntaxException e) {
            throw new IllegalArgumentException(
                    "not a path pattern: "
                            + String.valueOf(e.getMessage()).lines().findFirst().orElse(""),
                    e);
        }
    }

    static String method(String text) {
        String method = text.toUpperCase(Locale.ROOT);
        if (!METHODS.contains(method)) {
            String nearest = Phrases.nearest(method, METHODS);
            throw new IllegalArgumentException("unknown method; "
                    + (nearest == null
                            ? "expected one such as GET or POST, or none for all"
                            : "did you mean \"" + nearest + "\"?"));
        }
        return method;
    }

    /** Makes a regular expression's groups non-capturing. Spring accepts others, and then throws on each request. */
    private static String withoutCaptures(String expression) {
        String plain = GROUP.matcher(expression).replaceAll(found -> found.group(1) == null ? "(?:" : "$1");
        if (Pattern.compile(plain).matcher("").groupCount() > 0
                || plain.replace("\\\\", "").matches(".*\\\\[1-9k].*")) {
            throw new IllegalArgumentException("a variable's regular expression cannot capture, or refer to a group");
        }
        return plain;
    }

    private static String decode(String path) {
        return ESCAPES.matcher(path)
                .replaceAll(escapes -> Matcher.quoteReplacement(UriUtils.decode(escapes.group(), UTF_8)));
    }
}
