package dev.sluice.internal.body;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.metering.JsonScanner;
import dev.sluice.internal.metering.JsonScanner.Token;
import java.math.BigDecimal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds some fields in a JSON object, or in each object of an array, and keeps nothing else. Names are {@linkplain Fields#fold folded}.
 * Of two fields with one name it finds both, since servers differ in which they believe.
 */
final class FieldScanner {

    /** The longest value that is read, in bytes. A condition may look for a word anywhere in a query of GraphQL. */
    private static final int MAX_VALUE_LENGTH = 64 * 1024;

    private static final int MAX_VALUES = 8;
    private static final int MAX_DEPTH = 1000;
    private static final Pattern LITERAL =
            Pattern.compile("-?(?:0|[1-9]\\d{0,999}+)(?:\\.\\d{1,999}+)?(?:[eE][+-]?\\d{1,9}+)?|true|false|null");
    private static final byte[] BYTE_ORDER_MARK = "\uFEFF".getBytes(UTF_8);

    /**
     * A field's value.
     *
     * @param text null for a list, an object, or more than is read
     */
    record Value(@Nullable String text, boolean isString) {
        /** Null unless it is a number. */
        @Nullable
        BigDecimal number() {
            return text == null
                            || isString
                            || Character.isLetter(text.charAt(0))
                            || !LITERAL.matcher(text).matches()
                    ? null
                    : new BigDecimal(text);
        }
    }

    private final JsonScanner json = new JsonScanner(this::found, MAX_VALUE_LENGTH);
    private final Matcher literal = LITERAL.matcher("");
    private final Set<String> wanted;
    private final Consumer<Map<String, List<Value>>> listener;

    /** The paths of the open objects that may have a wanted field, each with its closing dot. */
    private final Deque<String> parents = new ArrayDeque<>();

    private Map<String, List<Value>> values = new HashMap<>();

    /** How many containers are around each object: 0, or 1 in an array. */
    private int base;

    /** Which of the open containers are arrays, by their depth. */
    private final BitSet arrays = new BitSet();

    private long position;
    private boolean hasEnded;
    private boolean isMalformed;
    private byte latest;

    /** Takes dotted paths, and what hears of each object's values once that has ended. */
    FieldScanner(Set<String> wanted, Consumer<Map<String, List<Value>>> listener) {
        this.wanted = wanted;
        this.listener = listener;
    }

    void read(byte[] part) {
        for (byte next : part) {
            isMalformed |= hasEnded && !Character.isWhitespace(next);
            if (position >= BYTE_ORDER_MARK.length || next != BYTE_ORDER_MARK[(int) position]) {
                latest = next;
                json.accept(next);
            }
            position++;
        }
    }

    /** Whether it was one plain object or array, which every server reads alike. */
    boolean isClear() {
        return hasEnded && !isMalformed && !json.isOdd();
    }

    boolean isArray() {
        return base == 1;
    }

    private void found(Token token) {
        validate(token);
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
            isMalformed |= token != Token.ARRAY_START;
            base = 1;
        } else if (level == 0 && token == Token.OBJECT_START) {
            parents.push("");
        } else if (level > 0 && level == parents.size()) {
            foundField(token, parents.element() + Fields.fold(json.key()));
        }
    }

    /** The scanner takes a comment for a literal. A server that skips comments could find other fields behind one. */
    private void validate(Token token) {
        int depth = Math.min(json.depth(), MAX_DEPTH);
        switch (token) {
            case OBJECT_START, ARRAY_START -> arrays.set(depth, token == Token.ARRAY_START);
            case END -> isMalformed |= depth == MAX_DEPTH || arrays.get(depth) != (latest == ']');
            case LITERAL -> isMalformed |= !literal.reset(json.text()).matches();
            case STRING -> {}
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
