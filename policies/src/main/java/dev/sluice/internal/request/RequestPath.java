package dev.sluice.internal.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.UriUtils;

/**
 * A request's path, and every way an upstream might read it.
 *
 * <p>Servers disagree on whether {@code ..} goes up, {@code %2F} is a slash and {@code ;} starts parameters, and a
 * gateway cannot know which kind is behind it. So a limit applies if it matches <em>any</em> reading, and an exception
 * to it only if the path is spelt so plainly that there is no doubt.
 */
public final class RequestPath {

    private static final Pattern ANY_SLASH = Pattern.compile("(?i)[/\\\\]|%2f|%5c");
    private static final List<Pattern> SEPARATORS =
            List.of(Pattern.compile("/"), Pattern.compile("(?i)/|%2f"), ANY_SLASH);
    private static final Pattern ODDITY = Pattern.compile("(?i)[;\\\\]|%(2f|5c|3b|[01])|(^|/)%20|%20(/|$)");
    private static final Pattern BAD_ESCAPE = Pattern.compile("%(?!\\p{XDigit}{2})");

    /** Empty segments, parameters, and escapes of characters that need none or that a second decoding would act on. */
    private static final Pattern DISGUISE =
            Pattern.compile("(?i)//|;|%(2[5de]|3[0-9b]|[46][1-9a-f]|[57][0-9a]|5f|7e|[01])");

    private static final Pattern FORMAT_SUFFIX = Pattern.compile("(?<=[^/.])\\.[^/.]++$");

    private final String sent;
    private final boolean simple;
    private final List<PathContainer> readings;
    private final List<PathContainer> endpoints;

    /** Takes the path as it was sent: not decoded, and without the query. */
    public RequestPath(String sent) {
        this.sent = sent;
        this.simple = isSimple(sent);
        this.readings = simple ? List.of(PathContainer.parsePath(sent.toLowerCase(Locale.ROOT))) : readingsOf(sent);
        this.endpoints = simple && sent.indexOf('.') < 0 ? readings : alsoWithoutFormat(readings);
    }

    /** The ways in which servers read the path. Each is in lower case, with no empty segment or closing slash. */
    public List<PathContainer> readings() {
        return readings;
    }

    /** The readings, and then each without its format suffix: to Rails and others, {@code /login.json} is {@code /login}. */
    public List<PathContainer> endpoints() {
        return endpoints;
    }

    /** The path as it was sent, if servers would agree on what it names. */
    public @Nullable PathContainer plain() {
        boolean plain = simple
                || (readings.size() == 1
                        && !DISGUISE.matcher(sent).find()
                        && !BAD_ESCAPE.matcher(sent).find());
        return plain ? PathContainer.parsePath(sent) : null;
    }

    /**
     * Whether it has more readings than can be listed. Where {@code ..} leads depends on the order in which a server
     * takes every other oddity, so it may not stand beside one, nor in two spellings.
     */
    public boolean isUnclear() {
        if (simple) {
            return false;
        }
        List<String> dots = ANY_SLASH
                .splitAsStream(sent)
                .filter(segment -> bare(decode(segment)).matches("\\.\\.?"))
                .toList();
        return !dots.isEmpty()
                && (ODDITY.matcher(sent).find()
                        || dots.stream()
                                        .map(segment -> segment.contains("%"))
                                        .distinct()
                                        .count()
                                > 1);
    }

    /** A decoded segment without its parameters and the space around it. */
    public static String bare(String segment) {
        int parameters = segment.indexOf(';');
        return (parameters < 0 ? segment : segment.substring(0, parameters)).trim();
    }

    /** Percent-decodes text, unless it was not encoded. */
    public static String decode(String text) {
        return BAD_ESCAPE.matcher(text).find() ? text : UriUtils.decode(text, UTF_8);
    }

    /** Whether it has nothing to decode, drop or resolve, like most paths. */
    private static boolean isSimple(String sent) {
        char before = 0;
        for (int i = 0; i < sent.length(); i++) {
            char next = sent.charAt(i);
            if (next <= ' '
                    || next > '~'
                    || next == '%'
                    || next == ';'
                    || next == '\\'
                    || (before == '/' && (next == '/' || next == '.'))) {
                return false;
            }
            before = next;
        }
        return sent.startsWith("/") && before != '/';
    }

    private static List<PathContainer> readingsOf(String sent) {
        return SEPARATORS.stream()
                .map(separator -> separator
                        .splitAsStream(sent)
                        .map(segment -> decode(segment).toLowerCase(Locale.ROOT))
                        .toList())
                .distinct()
                .flatMap(segments -> Stream.of(segments.stream().map(RequestPath::bare), segments.stream()))
                .map(segments -> segments.filter(segment -> !segment.isEmpty()).toList())
                .flatMap(segments -> Stream.of(resolveDots(segments), segments))
                .distinct()
                .map(segments -> segments.stream()
                        .map(segment -> UriUtils.encode(segment, UTF_8))
                        .collect(joining("/", "/", "")))
                .map(PathContainer::parsePath)
                .toList();
    }

    private static List<PathContainer> alsoWithoutFormat(List<PathContainer> readings) {
        List<PathContainer> all = new ArrayList<>(readings);
        for (PathContainer reading : readings) {
            Matcher suffix = FORMAT_SUFFIX.matcher(reading.value());
            if (suffix.find()) {
                all.add(PathContainer.parsePath(reading.value().substring(0, suffix.start())));
            }
        }
        return all;
    }

    private static List<String> resolveDots(List<String> segments) {
        Deque<String> resolved = new ArrayDeque<>();
        for (String segment : segments) {
            if (segment.equals("..")) {
                resolved.pollLast();
            } else if (!segment.equals(".")) {
                resolved.add(segment);
            }
        }
        return List.copyOf(resolved);
    }
}
