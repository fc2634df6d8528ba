package dev.sluice.internal.body;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.metering.JsonScanner;
import dev.sluice.internal.metering.JsonScanner.Token;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds some fields in a JSON object, or in each object of an array, and keeps nothing else. Names are {@linkplain Fields#fold folded}.
 * Of two fields with one name it finds both, since servers differ in which they believe.
 */
final class FieldScanner {

    /** The longest value that is read, in bytes. A condition may look for a word anywhere in a query of GraphQL. */
    private static final int MAX_VALUE_LENGTH = 64 * 1024;

    private static final int MAX_VALUES = 8;
    private static final byte[] BYTE_ORDER_MARK = "\uFEFF".getBytes(UTF_8);

    /**
     * A field's value.
     *
     * @param text null for a list, an object, or more than is read
     */
    record Value(@Nullable String text, boolean isString) {}

    private final JsonScanner json = new JsonScanner(this::found, MAX_VALUE_LENGTH);
    private final Set<String> wanted;
    private final Consumer<Map<String, List<Value>>> listener;

    /** The paths of the open objects that may have a wanted field, each with its closing dot. */
    private final Deque<String> parents = new ArrayDeque<>();

    private Map<String, List<Value>> values = new HashMap<>();

    /** How many containers are around each object: 0, or 1 in an array. */
    private int base;

    private long position;
    private boolean hasEnded;
    private boolean goesOn;

    /** Takes dotted paths, and what hears of each object's values once that has ended. */
    FieldScanner(Set<String> wanted, Consumer<Map<String, List<Value>>> listener) {
        this.wanted = wanted;
        this.listener = listener;
    }

    void read(byte[] part) {
        for (byte next : part) {
            goesOn |= hasEnded && !Character.isWhitespace(next);
            if (position >= BYTE_ORDER_MARK.length || next != BYTE_ORDER_MARK[(int) position]) {
                json.accept(next);
            }
            position++;
        }
    }

    /** Whether it was one plain object or array, which every server reads alike. */
    boolean isClear() {
        return hasEnded && !goesOn && !json.isOdd();
    }

    boolean isArray() {
        return base == 1;
    }

    private void found(Token token) {
        int level = json.depth() - base;
        if (token == Token.END) {
            hasEnded |= json.depth() == 0;
            if (level >= 0 && level == parents.size() - 1) {
                parents.pop();
                if (level == 0) {
                    listener.accept(values);
                    values = new HashMap<>();
                }
            }
        } else if (json.depth() == 0 && token != Token.OBJECT_START) {
            goesOn |= token != Token.ARRAY_START;
            base = 1;
        } else if (level == 0 && token == Token.OBJECT_START) {
            parents.push("");
        } else if (level > 0 && level == parents.size()) {
            foundField(token, parents.element() + Fields.fold(json.key()));
        }
    }

    private void foundField(Token token, String path) {
        if (wanted.contains(path)) {
            List<Value> known = values.computeIfAbsent(path, first -> new ArrayList<>(1));
            boolean isPlain = (token == Token.STRING || token == Token.LITERAL)
                    && json.length() <= MAX_VALUE_LENGTH
                    && known.size() < MAX_VALUES;
            if (known.size() <= MAX_VALUES) {
                known.add(new Value(isPlain ? json.text() : null, token == Token.STRING));
            }
        }
        if (token == Token.OBJECT_START && wanted.stream().anyMatch(other -> other.startsWith(path + "."))) {
            parents.push(path + ".");
        }
    }
}
