package dev.sluice.internal.body;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.request.UncountableRequestException;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** The messages that a request has for a server of the Model Context Protocol, and the answers that Sluice gives in its place. */
public record ToolCalls(List<Message> messages, boolean isBatch) {

    static final String METHOD = "tools/call";
    static final ToolCalls NONE = new ToolCalls(List.of(), false);

    private static final String MISMATCH = "The headers Mcp-Method and Mcp-Name have to agree with the body.";

    private static final String METHOD_HEADER = "Mcp-Method";
    private static final String NAME_HEADER = "Mcp-Name";
    private static final Pattern ENCODED = Pattern.compile("=\\?base64\\?(.*)\\?=");
    private static final int HEADER_MISMATCH = -32020;
    private static final int SERVER_ERROR = -32000;

    /**
     * A request or a notification.
     *
     * @param id a string or a number; null if it has none
     * @param tool null unless it calls one
     */
    record Message(@Nullable Object id, @Nullable String tool) {}

    /** The call that a request's headers tell of, for a gateway that does not see the body. */
    static ToolCalls ofHeaders(HttpHeaders headers) {
        List<String> names = namesIn(headers);
        List<String> methods = headers.getOrEmpty(METHOD_HEADER);
        boolean isACall =
                methods.isEmpty() ? !names.isEmpty() : methods.stream().anyMatch(METHOD::equalsIgnoreCase);
        if (isACall && names.size() != 1) {
            throw new UncountableRequestException("A call of a tool needs one " + NAME_HEADER + ".");
        }
        return isACall ? new ToolCalls(List.of(new Message(null, names.get(0))), false) : NONE;
    }

    /** The tool of each call, in lower case. It throws if the headers tell another story, since a server may go by either. */
    public List<String> tools(HttpHeaders headers) {
        if (!agreeWith(headers)) {
            throw new UncountableRequestException(MISMATCH);
        }
        return names().stream()
                .map(tool -> tool.strip().toLowerCase(Locale.ROOT))
                .toList();
    }

    public boolean agreeWith(HttpHeaders headers) {
        List<String> tools = names();
        List<String> methods = headers.getOrEmpty(METHOD_HEADER);
        return tools.isEmpty()
                ? methods.stream().noneMatch(METHOD::equalsIgnoreCase)
                : methods.stream().allMatch(METHOD::equals)
                        && namesIn(headers).stream()
                                .allMatch(name -> tools.stream().allMatch(name::equals));
    }

    private List<String> names() {
        return messages.stream().map(Message::tool).filter(Objects::nonNull).toList();
    }

    /** The answer that tells a model why its calls were refused; null unless a call waits for one. */
    public @Nullable Object refusal(String why) {
        if (messages.stream().noneMatch(message -> message.tool() != null && message.id() != null)) {
            return null;
        }
        Map<String, Object> result = new TreeMap<>(Map.of(
                "content",
                List.of(new TreeMap<>(Map.of("type", "text", "text", why))),
                "isError",
                true,
                "resultType",
                "complete"));
        List<Map<String, @Nullable Object>> answers = messages.stream()
                .filter(message -> message.id() != null)
                .map(message -> message.tool() != null
                        ? answer(message.id(), "result", result)
                        : error(message.id(), SERVER_ERROR, why))
                .toList();
        return isBatch ? answers : answers.get(0);
    }

    /** The error that the specification has for headers which disagree with the body. */
    public Object mismatch() {
        return error(isBatch || messages.isEmpty() ? null : messages.get(0).id(), HEADER_MISMATCH, MISMATCH);
    }

    private static Map<String, @Nullable Object> error(@Nullable Object id, int code, String message) {
        return answer(id, "error", new TreeMap<>(Map.of("code", code, "message", message)));
    }

    private static Map<String, @Nullable Object> answer(@Nullable Object id, String member, Object value) {
        Map<String, @Nullable Object> answer = new LinkedHashMap<>();
        answer.put("jsonrpc", "2.0");
        answer.put("id", id);
        answer.put(member, value);
        return answer;
    }

    private static List<String> namesIn(HttpHeaders headers) {
        return headers.getOrEmpty(NAME_HEADER).stream()
                .map(ToolCalls::decode)
                .distinct()
                .toList();
    }

    private static String decode(String value) {
        Matcher encoded = ENCODED.matcher(value);
        try {
            return encoded.matches() ? new String(Base64.getDecoder().decode(encoded.group(1)), UTF_8) : value;
        } catch (IllegalArgumentException notBase64) {
            return value;
        }
    }
}
