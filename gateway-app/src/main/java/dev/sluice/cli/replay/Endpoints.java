package dev.sluice.cli.replay;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.cli.accesslog.Entry;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Groups requests into endpoints: the method, and the path with its ids folded into {@code {id}}. */
public final class Endpoints<T> {
    private static final String OTHERS = "(others)";
    private static final int MOST = 20_000;
    private static final int LONGEST = 200;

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
                byName.size() < MOST || byName.containsKey(name) ? name : OTHERS, unused -> fresh.get());
    }

    public Map<String, T> all() {
        return byName;
    }

    private static String fold(String method, String path) {
        StringJoiner name = new StringJoiner("/", method + " ", "");
        for (String segment :
                path.substring(0, Math.min(path.length(), LONGEST)).split("/", -1)) {
            Matcher id = mayBeAnId(segment) ? ID.matcher(segment) : null;
            name.add(id != null && id.matches() ? "{id}" + requireNonNullElse(id.group(1), "") : segment);
        }
        return name.toString();
    }

    private static boolean mayBeAnId(String segment) {
        for (int i = 0; i < segment.length(); i++) {
            if (Character.isDigit(segment.charAt(i)) || segment.charAt(i) == '@') {
                return true;
            }
        }
        return false;
    }
}
