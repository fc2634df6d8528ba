package dev.sluice.internal.body;

import dev.sluice.internal.request.UncountableRequestException;
import java.text.Normalizer;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** The names and values of a body's fields, spelt so that what an upstream would take for one account is one text. */
public final class Fields {

    private static final Pattern INVISIBLE = Pattern.compile("[\\p{Cf}\\p{Cc}]");

    /**
     * The longest value, which is as long as an email address can be. Normalising takes quadratic time on a run of
     * accents.
     */
    private static final int MAX_LENGTH = 320;

    private Fields() {}

    /** The one value of a field. An upstream might prefer the query to the body, so it may not be there too. */
    public static String valueOf(String name, Body body, Set<String> queryNames) {
        String path = pathOf(name);
        Set<String> values = Set.copyOf(valuesOf(name, body));
        if (queryNames.stream().map(Fields::pathOf).anyMatch(other -> (other + ".").startsWith(path + "."))) {
            throw new UncountableRequestException("Send " + name + " in the body only, not in the query.");
        }
        if (values.stream().anyMatch(value -> value.length() > MAX_LENGTH)) {
            throw new UncountableRequestException(
                    "The value of " + name + " is longer than " + MAX_LENGTH + " characters.");
        }
        if (values.size() > 1) {
            throw new UncountableRequestException("The body has different values for " + name + ". Send one.");
        }
        return values.stream()
                .filter(value -> !value.isEmpty())
                .findAny()
                .orElseThrow(() -> new UncountableRequestException("The body needs a value for " + name + "."));
    }

    public static List<String> valuesOf(String name, Body body) {
        return body.values(pathOf(name)).stream().map(Fields::fold).toList();
    }

    /** Trimmed, case-folded, in Unicode's compatibility form, and without invisible characters. */
    public static String fold(String text) {
        String visible = INVISIBLE.matcher(text).replaceAll("").strip();
        if (visible.length() > MAX_LENGTH) {
            return visible;
        }
        String plain = Normalizer.normalize(visible, Normalizer.Form.NFKC);
        String folded = plain.toLowerCase(Locale.ROOT).toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT);
        return Normalizer.normalize(folded, Normalizer.Form.NFKC).strip();
    }

    /** Whether a form's field of this name is the one at {@code path}. Throws if it is inside that one. */
    static boolean isAt(String path, String name) {
        String own = pathOf(name);
        if (own.startsWith(path + ".")) {
            throw notScalar(path);
        }
        return own.equals(path);
    }

    /** A field's dotted path. Forms nest as {@code user[email]}, which is {@code user.email}. */
    static String pathOf(String name) {
        return fold(name).replace("]", "").replace('[', '.');
    }

    static UncountableRequestException notScalar(String path) {
        return new UncountableRequestException("The body needs a single text or number for " + path + ".");
    }
}
