package dev.sluice.internal.metering;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.algorithm.Rate;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the values in JSON that comes a byte at a time, in constant memory. Jackson's parser for that holds each string
 * whole, and one may be an image of many megabytes. This one does not validate, so a {@code NaN} hides nothing behind it.
 *
 * <p>A value's path is its keys with dots between them, each {@linkplain #normalised normalised}. Arrays leave no trace in it.
 */
public final class JsonScanner {

    private static final int MAX_TEXT_LENGTH = 256;
    private static final int MAX_KEY_LENGTH = 64;
    private static final int DEEPEST_PATH = 12;

    /** Stands in a path for a key that is too long or too deep, or has a dot. */
    private static final String NO_NAME = "?";

    public enum Token {
        STRING,
        /** A number, {@code true}, {@code false} or {@code null}. */
        LITERAL,
        OBJECT_START,
        ARRAY_START,
        END
    }

    private final Consumer<Token> listener;
    private final int maxTextLength;
    private final String[] containers = new String[DEEPEST_PATH + 1];
    private byte[] text = new byte[MAX_TEXT_LENGTH];
    private String path = "";
    private String key = "";
    private int depth;
    private long position = -1;
    private long start;
    private long end;
    private long length;
    private @Nullable Token pending;
    private boolean inString;
    private boolean isOdd;

    /** How many bytes of an escape are still to come; -1 right after its backslash. */
    private int escape;

    private int escaped;

    /** The first half of an escaped surrogate pair; 0 if none is waiting for its second. */
    private char highSurrogate;

    JsonScanner(Consumer<Token> listener) {
        this(listener, MAX_TEXT_LENGTH);
    }

    /** Takes how many bytes of each value to keep. */
    public JsonScanner(Consumer<Token> listener, int maxTextLength) {
        this.listener = listener;
        this.maxTextLength = maxTextLength;
    }

    /** A name in lower case and without underscores. Some servers ignore the case, and some take either spelling. */
    static String normalised(String name) {
        return name.toLowerCase(Locale.ROOT).replace("_", "");
    }

    public void accept(byte next) {
        position++;
        isOdd |= next == 0;
        if (inString) {
            continueString(next);
            return;
        }
        switch (next) {
            case ' ', '\t', '\r', '\n' -> {}
            case ':' -> enterKey();
            case ',' -> report();
            case '{', '[' -> open(next == '{' ? Token.OBJECT_START : Token.ARRAY_START);
            case '}', ']' -> close();
            case '"' -> begin(Token.STRING);
            default -> {
                if (pending != Token.LITERAL) {
                    begin(Token.LITERAL);
                }
                keep(next);
                end = position + 1;
            }
        }
    }

    /** Forgets an unfinished value. */
    void reset() {
        path = "";
        depth = 0;
        pending = null;
        inString = false;
        escape = 0;
    }

    String path() {
        return path;
    }

    /** The latest key, as it was written. */
    public String key() {
        return key;
    }

    /** How many objects and arrays are around the token. */
    public int depth() {
        return depth;
    }

    /** The start of a string or a literal. */
    public String text() {
        return new String(text, 0, (int) Math.min(length, maxTextLength), UTF_8);
    }

    /** The size of a whole string in UTF-8. */
    public long length() {
        return length;
    }

    /** The offset of the token's first byte. */
    long start() {
        return start;
    }

    /** The offset after the token's last byte. */
    long end() {
        return end;
    }

    /** A literal as a count, rounded up; -1 if it is none. */
    long count() {
        String number = text();
        return number.matches("\\d{1,13}(\\.\\d{1,30})?([eE][+-]?\\d{1,2})?")
                ? new BigDecimal(number)
                        .setScale(0, RoundingMode.CEILING)
                        .min(BigDecimal.valueOf(Rate.MAX_COST))
                        .longValue()
                : -1;
    }

    /** Whether it has met something that is surely not JSON, which a lenient server may read in a way of its own. */
    public boolean isOdd() {
        return isOdd;
    }

    private void begin(Token kind) {
        isOdd |= pending != null;
        report();
        pending = kind;
        inString = kind == Token.STRING;
        start = position;
        length = 0;
        highSurrogate = 0;
    }

    private void continueString(byte next) {
        if (escape == 0 && next == '"') {
            inString = false;
            end = position + 1;
        } else if (escape == 0 && next == '\\') {
            escape = -1;
        } else if (escape == 0) {
            keep(next);
        } else if (escape == -1) {
            escaped = 0;
            escape = next == 'u' ? 4 : 0;
            if (escape == 0) {
                int control = "bfnrt".indexOf(next);
                keep(control < 0 ? next : (byte) "\b\f\n\r\t".charAt(control));
            }
        } else {
            escaped = 16 * escaped + Character.digit(next, 16);
            isOdd |= Character.digit(next, 16) < 0;
            if (--escape == 0) {
                keepEscaped((char) escaped);
            }
        }
    }

    private void keepEscaped(char next) {
        String characters = highSurrogate == 0 ? String.valueOf(next) : new String(new char[] {highSurrogate, next});
        highSurrogate = Character.isHighSurrogate(next) ? next : 0;
        if (highSurrogate == 0) {
            for (byte part : characters.getBytes(UTF_8)) {
                keep(part);
            }
        }
    }

    private void keep(byte next) {
        if (length == text.length && length < maxTextLength) {
            text = Arrays.copyOf(text, Math.min(2 * text.length, maxTextLength));
        }
        if (length < maxTextLength) {
            text[(int) length] = next;
        }
        length++;
    }

    private void enterKey() {
        isOdd |= pending != Token.STRING;
        key = length > maxTextLength ? NO_NAME : text();
        pending = null;
        String parent = depth == 0 || depth > DEEPEST_PATH ? NO_NAME : containers[depth];
        String name = length > MAX_KEY_LENGTH || key.contains(".") ? NO_NAME : normalised(key);
        path = parent.isEmpty() ? name : parent + "." + name;
    }

    private void report() {
        Token value = pending;
        pending = null;
        if (value != null) {
            listener.accept(value);
        }
    }

    private void open(Token kind) {
        isOdd |= pending != null;
        report();
        start = position;
        end = position + 1;
        listener.accept(kind);
        if (++depth <= DEEPEST_PATH) {
            containers[depth] = path;
        }
    }

    private void close() {
        report();
        if (depth > 0) {
            path = depth <= DEEPEST_PATH ? containers[depth] : NO_NAME;
            depth--;
            end = position + 1;
            listener.accept(Token.END);
        }
    }
}
