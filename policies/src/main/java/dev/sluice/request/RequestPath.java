package dev.sluice.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.UriUtils;

/**
 * A request's path, and every way an upstream might read it.
 *
 * <p>Servers disagree on whether {@code ..} goes up and whether {@code %2F} is a slash, and a gateway cannot know
 * which kind is behind it. So a limit applies if it matches <em>any</em> reading, and an exception to it only if the
 * path is spelt so plainly that there is no doubt.
 */
public final class RequestPath {

    /** Most paths: nothing to decode, drop or resolve. */
    private static final Pattern SIMPLE = Pattern.compile("/[\\w/.~@:,+=-]*+");

    private static final Pattern SLASH = Pattern.compile("/");
    private static final Pattern ANY_SLASH = Pattern.compile("[/\\\\]|%2f|%5c", Pattern.CASE_INSENSITIVE);

    /** Empty segments, parameters, and escapes of characters that need none or that a second decoding would act on. */
    private static final Pattern DISGUISE =
            Pattern.compile("//|;|%(2[5de]|3[0-9b]|[46][1-9a-f]|[57][0-9a]|5f|7e|[01])", Pattern.CASE_INSENSITIVE);

    private final String sent;
    private final List<PathContainer> readings;

    /** Takes the path as it was sent: not decoded, and without the query. */
    public RequestPath(String sent) {
        this.sent = sent;
        boolean simple =
                SIMPLE.matcher(sent).matches() && !sent.endsWith("/") && !sent.contains("/.") && !sent.contains("//");
        this.readings = simple ? List.of(PathContainer.parsePath(sent.toLowerCase(Locale.ROOT))) : readingsOf(sent);
    }

    /** Each reading is in lower case, with no empty segment, parameter or closing slash. */
    public List<PathContainer> readings() {
        return readings;
    }

    /** The path as it was sent, if servers would agree on what it names. */
    public @Nullable PathContainer plain() {
        boolean plain = readings.size() == 1 && !DISGUISE.matcher(sent).find() && isEscapedWell(sent);
        return plain ? PathContainer.parsePath(sent) : null;
    }

    private static List<PathContainer> readingsOf(String sent) {
        return Stream.of(SLASH, ANY_SLASH)
                .map(separator -> separator
                        .splitAsStream(sent)
                        .map(RequestPath::clean)
                        .filter(segment -> !segment.isEmpty())
                        .toList())
                .flatMap(segments -> Stream.of(resolveDots(segments), segments))
                .distinct()
                .map(segments -> segments.stream()
                        .map(segment -> UriUtils.encode(segment, UTF_8))
                        .collect(joining("/", "/", "")))
                .map(PathContainer::parsePath)
                .toList();
    }

    private static String clean(String segment) {
        String decoded = isEscapedWell(segment) ? UriUtils.decode(segment, UTF_8) : segment;
        int parameters = decoded.indexOf(';');
        String name = parameters < 0 ? decoded : decoded.substring(0, parameters);
        return name.trim().toLowerCase(Locale.ROOT);
    }

    private static boolean isEscapedWell(String text) {
        for (int at = text.indexOf('%'); at >= 0; at = text.indexOf('%', at + 1)) {
            if (at + 2 >= text.length()
                    || !HexFormat.isHexDigit(text.charAt(at + 1))
                    || !HexFormat.isHexDigit(text.charAt(at + 2))) {
                return false;
            }
        }
        return true;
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
