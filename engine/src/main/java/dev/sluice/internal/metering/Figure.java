package dev.sluice.internal.metering;

import static java.util.Objects.requireNonNullElse;

import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A number in a response, as {@code apis.yaml} writes it: terms with {@code +} or {@code -} between them. A term is one of these:
 *
 * <pre>
 * a.b         the number at that path
 * a[].b       the sum of b over the list a
 * a[k=v].b    the same, over the elements whose k is v
 * a[k=v]      how many such elements there are
 * a[]         how many strings the list has
 * </pre>
 */
record Figure(List<Term> terms) {

    private static final Pattern TERM = Pattern.compile("(?:([+-]) )?([^ \\[]+)(\\[(?:([^=]+)=([^]]+))?](\\S*))?");

    /** Stands for every element of a list. */
    static final int ALL = -1;

    /**
     * A term, with paths as {@link JsonScanner} writes them.
     *
     * @param list null unless the path is in a list
     * @param key the path that has to have the value; null for every element
     */
    record Term(
            int sign,
            String path,
            @Nullable String list,
            @Nullable String key,
            String value,
            boolean counts) {

        private long in(ResponseValues values, int element) {
            long sum = 0;
            for (Map.Entry<Integer, ResponseValues.Value> found :
                    values.at(path).entrySet()) {
                ResponseValues.Value chosen =
                        key == null ? null : values.at(key).get(found.getKey());
                if ((element == ALL || element == found.getKey())
                        && (key == null || (chosen != null && chosen.text().equalsIgnoreCase(value)))) {
                    sum += counts ? 1 : Math.max(0, found.getValue().count());
                }
            }
            return sign * sum;
        }
    }

    static Figure of(String text) {
        return new Figure(TERM.matcher(text).results().map(Figure::termOf).toList());
    }

    private static Term termOf(MatchResult term) {
        String start = JsonScanner.normalised(term.group(2));
        String key = term.group(4) == null ? null : start + "." + JsonScanner.normalised(term.group(4));
        String rest = JsonScanner.normalised(requireNonNullElse(term.group(6), ""));
        boolean counts = term.group(3) != null && rest.isEmpty();
        return new Term(
                "-".equals(term.group(1)) ? -1 : 1,
                counts && key != null ? key : start + rest,
                term.group(3) == null ? null : start,
                key,
                requireNonNullElse(term.group(5), ""),
                counts);
    }

    /** Its value, from one element of its lists or from {@link #ALL}. */
    long in(ResponseValues values, int element) {
        long sum = 0;
        for (Term term : terms) {
            sum += term.in(values, element);
        }
        return Math.max(0, sum);
    }
}
