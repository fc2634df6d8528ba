package dev.sluice.internal.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.internal.request.UncountableRequestException;
import java.net.URLDecoder;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.InvalidMediaTypeException;
import org.springframework.http.MediaType;

/** Finds fields in a URL-encoded form. */
final class FormBody implements Body {

    private static final String ASCII =
            IntStream.range(0, 128).mapToObj(Character::toString).collect(joining());

    private static final Pattern LIKE_JSON = Pattern.compile("(\\[\\s*+)?\\{");

    private final byte[] bytes;
    private final Charset charset;

    FormBody(byte[] bytes, Charset charset) {
        this.bytes = bytes;
        this.charset = charset;
    }

    /**
     * The charset that a content type declares, or else UTF-8. Null for one that can spell ASCII in another way, as
     * UTF-16 does.
     */
    static @Nullable Charset charsetOf(String contentType) {
        try {
            Charset charset =
                    requireNonNullElse(MediaType.parseMediaType(contentType).getCharset(), UTF_8);
            return new String(ASCII.getBytes(US_ASCII), charset).equals(ASCII) ? charset : null;
        } catch (InvalidMediaTypeException e) {
            return null;
        }
    }

    /**
     * The text of bytes that are given as one character each. What is valid UTF-8 is read as that: many servers ignore
     * the label, so each other charset would buy a new counter for the same account.
     */
    static String text(String raw, Charset declared) {
        byte[] bytes = raw.getBytes(ISO_8859_1);
        String utf8 = new String(bytes, UTF_8);
        return Arrays.equals(utf8.getBytes(UTF_8), bytes) ? utf8 : new String(bytes, declared);
    }

    @Override
    public ToolCalls toolCalls() {
        refuseJson();
        return ToolCalls.NONE;
    }

    /** Many servers read JSON whatever its label, and one body can be both with a different name in each. */
    private void refuseJson() {
        if (LIKE_JSON.matcher(Fields.fold(new String(bytes, UTF_8))).lookingAt()) {
            throw new UncountableRequestException("The body is labelled as a form but looks like JSON.");
        }
    }

    @Override
    public List<String> values(String path) {
        refuseJson();
        List<String> values = new ArrayList<>();
        for (String pair : new String(bytes, ISO_8859_1).split("&", -1)) {
            collect(pair, path, values);
            // Some servers also start a new field at a semicolon.
            Stream.of(pair.split(";", -1)).forEach(part -> collect(part, path, values));
        }
        return values;
    }

    private void collect(String pair, String path, List<String> values) {
        String[] parts = pair.split("=", 2);
        if (Fields.isAt(path, decode(parts[0]))) {
            values.add(parts.length == 2 ? decode(parts[1]) : "");
        }
    }

    private String decode(String escaped) {
        try {
            return text(URLDecoder.decode(escaped, ISO_8859_1), charset);
        } catch (IllegalArgumentException e) {
            throw new UncountableRequestException("The form has a % that is not followed by two hex digits.");
        }
    }
}
