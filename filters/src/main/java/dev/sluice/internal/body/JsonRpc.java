package dev.sluice.internal.body;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.request.UncountableRequestException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Collects the messages of JSON-RPC in a body. */
final class JsonRpc {

    private static final String METHOD = "method";
    private static final String TOOL = "params.name";
    private static final String ID = "id";

    static final Set<String> FIELDS = Set.of(METHOD, TOOL, ID);

    /** Each call of a batch may be a counter more for the store. */
    private static final int MAX_BATCH = 100;

    private static final int MAX_TEXT_LENGTH = 256;

    private final List<ToolCalls.Message> messages = new ArrayList<>(1);
    private boolean hasACall;
    private @Nullable String mistake;

    /** Takes an object's fields. One without a method is a response, or has nothing to do with JSON-RPC. */
    void add(Map<String, List<FieldScanner.Value>> object) {
        List<FieldScanner.Value> methods = object.getOrDefault(METHOD, List.of());
        if (methods.isEmpty()) {
            return;
        }
        boolean isACall = methods.stream()
                .anyMatch(method -> method.text() == null
                        ? methods.size() > 1
                        : ToolCalls.METHOD.equalsIgnoreCase(method.text().strip()));
        FieldScanner.Value tool = isACall ? only(object.get(TOOL)) : null;
        String name = tool != null && tool.isString() ? tool.text() : null;
        hasACall |= isACall;
        if (isACall && (name == null || only(methods) == null)) {
            mistake = "A call of a tool needs one method, and one name of up to " + MAX_TEXT_LENGTH + " characters.";
        } else if (messages.size() == MAX_BATCH) {
            mistake = "A batch that calls a tool may have up to " + MAX_BATCH + " messages.";
        } else {
            messages.add(new ToolCalls.Message(idOf(only(object.get(ID))), name));
        }
    }

    ToolCalls toolCalls(boolean isBatch) {
        if (hasACall && mistake != null) {
            throw new UncountableRequestException(mistake);
        }
        return new ToolCalls(messages, isBatch);
    }

    private static FieldScanner.@Nullable Value only(@Nullable List<FieldScanner.Value> values) {
        String text = values == null || Set.copyOf(values).size() > 1
                ? null
                : values.get(0).text();
        return text == null || text.length() > MAX_TEXT_LENGTH
                ? null
                : requireNonNull(values).get(0);
    }

    private static @Nullable Object idOf(FieldScanner.@Nullable Value id) {
        return id == null ? null : id.isString() ? id.text() : id.number();
    }
}
