package dev.sluice.cli.replay;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.cli.accesslog.Entry;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Groups requests into endpoints: the method, and the path with its ids folded into {@code {id}}. */
public final class Endpoints<T> {
    private static final String OTHERS = "(others)";
    private static final String ID_MARK = "{id}";
    private static final int MAX_ENDPOINTS = 20_000;
    private static final int MAX_LENGTH = 200;

    /**
     * A segment that is an id, and has a digit in it: a number; a UUID or a hash; a long token; a prefixed id such as
     * cus_9s6XKzkN; an email address.
     */
    private static final Pattern ID = Pattern.compile(
            "(?:\\d+|[\\p{XDigit}-]{16,}|\\p{XDigit}{7,}|\\w{16,}|[a-z]+_\\p{Alnum}{8,})(\\.[a-z]{2,4})?|.*(?:@|%40).*");

    private final Map<String, T> byName = new HashMap<>();
    private final Supplier<T> fresh;

    /** Takes what makes an endpoint's figures. */
    public Endpoints(Supplier<T> fresh) {
        this.fresh = fresh;
    }

    public T of(Entry entry) {
        String name = entry.method().equals("-") ? "(not a request)" : fold(entry.method(), entry.path());
        return byName.computeIfAbsent(
                byName.size() < MAX_ENDPOINTS || byName.containsKey(name) ? name : OTHERS, unused -> fresh.get());
    }

    public Map<String, T> all() {
        return byName;
    }

    private static String fold(String method, String path) {
        int length = Math.min(path.length(), MAX_LENGTH);
        StringBuilder name = new StringBuilder(method.length() + length + ID_MARK.length() + 1)
                .append(method)
                .append(' ');
        int copied = 0;
        int start = 0;
        int digits = 0;
        boolean hasAnAt = false;
        for (int i = 0; i <= length; i++) {
            char next = i < length ? path.charAt(i) : '/';
            if (next == '/') {
                if (digits > 0 || hasAnAt) {
                    name.append(path, copied, start)
                            .append(digits == i - start ? ID_MARK : folded(path.substring(start, i)));
                    copied = i;
                }
                start = i + 1;
                digits = 0;
                hasAnAt = false;
            }
            digits += next >= '0' && next <= '9' ? 1 : 0;
            hasAnAt |= next == '@';
        }
        return name.append(path, copied, length).toString();
    }

    private static String folded(String segment) {
        Matcher id = ID.matcher(segment);
        return id.matches() ? ID_MARK + requireNonNullElse(id.group(1), "") : segment;
    }
}
