package dev.sluice.internal.body;

import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import java.math.BigDecimal;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What limits want to know of a JSON body. It does not keep the body. */
final class JsonBody implements Body {

    private static final int MAX_SCALE = 100;
    private static final String MALFORMED = "The body is not one valid JSON object.";

    private final Set<String> names;
    private final JsonRpc messages = new JsonRpc();
    private final boolean isClear;
    private final boolean isArray;
    private Map<String, List<FieldScanner.Value>> fields = Map.of();

    /** Scans a body for fields by the names that a policy has for them. */
    JsonBody(List<byte[]> parts, Set<String> names) {
        this.names = names;
        boolean wantsTools = names.contains(Request.TOOLS);
        Set<String> paths = new HashSet<>(wantsTools ? JsonRpc.FIELDS : Set.of());
        names.stream().filter(name -> !name.equals(Request.TOOLS)).forEach(name -> paths.add(Fields.pathOf(name)));
        FieldScanner scanner = new FieldScanner(paths, object -> {
            fields = object;
            messages.add(object);
        });
        parts.forEach(scanner::read);
        this.isClear = scanner.isClear();
        this.isArray = scanner.isArray();
    }

    boolean isClear() {
        return isClear;
    }

    @Override
    public boolean lacksAnyOf(Set<String> wanted) {
        return !names.containsAll(wanted);
    }

    @Override
    public List<String> values(String path) {
        if (!isClear || isArray) {
            throw new UncountableRequestException(MALFORMED);
        }
        return fields.getOrDefault(path, List.of()).stream()
                .map(value -> textOf(value, path))
                .toList();
    }

    @Override
    public ToolCalls toolCalls() {
        if (!isClear) {
            throw new UncountableRequestException(MALFORMED);
        }
        return messages.toolCalls(isArray);
    }

    private static String textOf(FieldScanner.Value value, String path) {
        String text = value.text();
        if (text == null) {
            throw Fields.notScalar(path);
        }
        BigDecimal number = value.number();
        if (number == null) {
            return !value.isString() && text.equals("null") ? "" : text;
        }
        // 7, 7.0 and 0.7e1 are one number.

        return Math.abs((long) number.scale()) > MAX_SCALE
                ? ""
                : number.stripTrailingZeros().toPlainString();
    }
}
