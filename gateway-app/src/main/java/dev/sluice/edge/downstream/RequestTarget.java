package dev.sluice.edge.downstream;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/**
 * A request's path and query. Clients send characters that {@link URI} refuses, so Gateway is shown them escaped, while
 * the upstream gets what was sent. Each character stands for one byte.
 *
 * @param sent without any scheme, host or fragment, and with control characters escaped
 */
public record RequestTarget(String sent, String escaped) {

    private static final Pattern AROUND = Pattern.compile("^[^/?#]*://[^/?#]*+|#.*", Pattern.DOTALL);
    private static final Pattern ABSOLUTE = Pattern.compile("(?i)https?://([^/?#\\x00-\\x20\\x7F]++)");
    private static final Pattern CONTROL = Pattern.compile("[\\x00-\\x20\\x7F]");
    private static final String BARE = "%(?!\\p{XDigit}{2})|[|^`{}\\\\\"<>\\x80-\\xFF]";
    private static final Pattern NOT_ASCII = Pattern.compile("[\\x80-\\xFF]");
    private static final HexFormat HEX = HexFormat.of().withUpperCase();
    private static final Pattern BARE_IN_QUERY = Pattern.compile(BARE);
    private static final Pattern BARE_IN_PATH = Pattern.compile(BARE + "|[\\[\\]]");

    /** An escape such as %u0041. IIS decodes these, so limits have to see what they stand for. */
    private static final Pattern UNICODE_ESCAPE = Pattern.compile("%[uU]00([0-7]\\p{XDigit})");

    private static final Pattern SLASH = Pattern.compile("(?i)/|%2f|%5c");
    private static final String NEEDS_A_LOOK = "%#|^`{}\\\"<>[]";

    static RequestTarget of(String text) {
        if (isPlain(text)) {
            return new RequestTarget(text, text);
        }
        String bare = AROUND.matcher(text).replaceAll("");
        String sent = escape(CONTROL, bare.startsWith("/") ? bare : "/" + bare);
        return new RequestTarget(
                sent,
                escape(BARE_IN_PATH, UNICODE_ESCAPE.matcher(pathOf(sent)).replaceAll("%$1"))
                        + escape(BARE_IN_QUERY, queryOf(sent)));
    }

    /** The host and port of a target such as {@code http://host/path}; null for any other. */
    static @Nullable String authorityOf(String target) {
        Matcher absolute = target.startsWith("/") ? null : ABSOLUTE.matcher(target);
        return absolute != null && absolute.lookingAt() ? absolute.group(1) : null;
    }

    /** What to ask the upstream for: of the path and the query, each as it was sent unless a filter has rewritten it. */
    public String after(URI filtered) {
        String path = filtered.getRawPath();
        String query = filtered.getRawQuery() == null ? "" : "?" + filtered.getRawQuery();
        boolean samePath = pathOf(escaped).equals(path);
        boolean sameQuery = queryOf(escaped).equals(query);
        if (samePath && sameQuery) {
            return sent;
        }
        String ascii = of(filtered);
        return (samePath ? pathOf(sent) : pathOf(ascii)) + (sameQuery ? queryOf(sent) : queryOf(ascii));
    }

    /** The path and the query of a URL. */
    public static String of(URI url) {
        URI ascii = URI.create(url.toASCIIString());
        return (StringUtils.hasLength(ascii.getRawPath()) ? ascii.getRawPath() : "/")
                + (ascii.getRawQuery() == null ? "" : "?" + ascii.getRawQuery());
    }

    /**
     * The text that comes out as these bytes from an HTTP/1 encoder, which writes UTF-8. Bytes that are none are
     * escaped.
     */
    public static String forHttp1(String target) {
        byte[] bytes = target.getBytes(ISO_8859_1);
        String text = new String(bytes, UTF_8);
        return text.equals(target) || Arrays.equals(text.getBytes(UTF_8), bytes) ? text : escape(NOT_ASCII, target);
    }

    /**
     * About how much memory it takes. Limits keep a dozen readings of an odd path, each with an object for every
     * segment.
     */
    long weight() {
        return sent.length() < 128
                ? 0
                : 8L * sent.length()
                        + 2048
                                * SLASH.matcher(pathOf(escaped))
                                        .results()
                                        .skip(16)
                                        .count();
    }

    private static boolean isPlain(String text) {
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            if (next <= ' ' || next > '~' || NEEDS_A_LOOK.indexOf(next) >= 0) {
                return false;
            }
        }
        return text.startsWith("/");
    }

    private static String escape(Pattern characters, String text) {
        return characters
                .matcher(text)
                .replaceAll(one -> "%" + HEX.toHexDigits((byte) one.group().charAt(0)));
    }

    private static String pathOf(String target) {
        int query = target.indexOf('?');
        return query < 0 ? target : target.substring(0, query);
    }

    /** A target's query, with its question mark. */
    private static String queryOf(String target) {
        int query = target.indexOf('?');
        return query < 0 ? "" : target.substring(query);
    }
}
