package dev.sluice.internal.metering;

import com.fasterxml.jackson.annotation.JsonCreator;
import java.util.Comparator;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The end of an API's path, in any letter case. {@code *} is any text within a segment, and a closing {@code /**} is any further ones.
 * {@code {model}} is the model's name. A leading {@code ~} stands for the root or a version, so that a common word such as
 * {@code /threads} is not recognised deep in some other API.
 */
final class PathSuffix {

    private static final Pattern WILDCARD = Pattern.compile("~|/\\*\\*|\\*|\\{model}");

    private final Pattern pattern;

    /** Its longest literal, which rules most paths out sooner than the pattern would. */
    private final String literal;

    @JsonCreator
    PathSuffix(String text) {
        String lower = text.toLowerCase(Locale.ROOT);
        this.literal = WILDCARD.splitAsStream(lower)
                .max(Comparator.comparingInt(String::length))
                .orElseThrow();
        this.pattern = Pattern.compile(WILDCARD.matcher(lower)
                        .replaceAll(wildcard -> Matcher.quoteReplacement(
                                switch (wildcard.group()) {
                                    case "~" -> "(?:^|/v\\d\\w*|/openai)";
                                    case "/**" -> "(?:/.*)?";
                                    case "*" -> "[^/]+";
                                    default -> "([^/]+)";
                                }))
                + "$");
    }

    /** Whether it fits a path that is in lower case. */
    boolean fits(String path) {
        return path.contains(literal) && pattern.matcher(path).find();
    }

    /** The model in a path, if this fits it and has one. */
    Stream<String> modelIn(String path) {
        Matcher found = pattern.matcher(path);
        return found.groupCount() > 0 && found.find() ? Stream.of(found.group(1)) : Stream.empty();
    }
}
