package dev.sluice.internal.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.request.UncountableRequestException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.http.MediaType;

/**
 * Finds fields in {@code multipart/form-data}. Servers differ on everything beyond the plain form that browsers and HTTP
 * libraries send, and one body could name another account to each. So anything else is refused.
 */
final class MultipartBody implements Body {

    private static final Pattern TYPE = Pattern.compile(
            "(?i)multipart/form-data(?:; *charset=[\\w-]++)?; *boundary=(\"?)([\\w'()+./:=?-]{1,70})\\1(?:; *charset=[\\w-]++)?");
    private static final Pattern HEADER = Pattern.compile("([\\w-]++): *+([^\r\n]*+)");
    private static final Pattern DISPOSITION = Pattern.compile(
            "(?i)form-data; *name=(?:\"([^\"\\\\;]*+)\"|([\\w.-]++))(; *filename=(?:\"[^\"]*+\"|[\\w.-]++)(?:; *filename\\*=[\\w.%'-]++)?)?");

    private final byte[] bytes;
    private final String type;

    MultipartBody(byte[] bytes, String type) {
        this.bytes = bytes;
        this.type = type;
    }

    @Override
    public List<String> values(String path) {
        Matcher parameters = TYPE.matcher(type);
        require(parameters.matches());
        String[] parts = new String(bytes, ISO_8859_1).split(Pattern.quote("--" + parameters.group(2)), -1);
        require(parts[0].isBlank() && parts[parts.length - 1].stripTrailing().equals("--"));
        List<String> values = new ArrayList<>();
        for (int i = 1; i < parts.length - 1; i++) {
            collect(parts[i], path, values);
        }
        return values;
    }

    private static void collect(String part, String path, List<String> values) {
        int end = part.indexOf("\r\n\r\n");
        require(part.startsWith("\r\n") && end > 0 && part.startsWith("\r\n", Math.max(end + 4, part.length() - 2)));
        Map<String, String> headers = headersOf(part.substring(2, end));
        Matcher disposition = DISPOSITION.matcher(headers.getOrDefault("content-disposition", ""));
        require(disposition.matches());
        String name = requireNonNullElse(disposition.group(1), disposition.group(2));
        // Some servers decode MIME's encoded words in a name, and some its escapes.
        require(!name.contains("=?"));
        if (Fields.isAt(path, RequestPath.decode(FormBody.text(name, UTF_8)))) {
            if (disposition.group(3) != null) {
                throw Fields.notScalar(path);
            }
            Charset charset = FormBody.charsetOf(headers.getOrDefault("content-type", MediaType.TEXT_PLAIN_VALUE));
            require(charset != null
                    && headers.getOrDefault("content-transfer-encoding", "binary")
                            .matches("(?i)binary|[78]bit"));
            values.add(FormBody.text(part.substring(end + 4, part.length() - 2), requireNonNull(charset)));
        }
    }

    private static Map<String, String> headersOf(String lines) {
        Map<String, String> headers = new HashMap<>();
        for (String line : lines.split("\r\n", -1)) {
            Matcher header = HEADER.matcher(line);
            require(header.matches() && headers.put(header.group(1).toLowerCase(Locale.ROOT), header.group(2)) == null);
        }
        return headers;
    }

    private static void require(boolean plain) {
        if (!plain) {
            throw new UncountableRequestException("The body is not a multipart form as browsers send one.");
        }
    }
}
