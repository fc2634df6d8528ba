package dev.sluice.internal.policy;

import dev.sluice.request.Caller;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The numbers that a caller, a team or a key has for limits, by the limits' names in lower case. They are parsed once.
 *
 * <p>A gateway may hold those of a million keys. So the counts are kept apart from the rest, which most keys have in common
 * and can {@linkplain #sharing share}.
 */
public final class OwnNumbers extends AbstractMap<String, String> {

    public static final OwnNumbers NONE = new OwnNumbers(List.of(), new long[0]);

    private static final Origin HOST_APP = Origin.ofData("the CallerResolver");

    /**
     * An entry without its count.
     *
     * @param unit null if the entry cannot be read. It then keeps its text, and what is wrong with that
     */
    public record Term(String name, Origin origin, @Nullable LimitNumber unit, String text, String mistake) {

        /** The name tells terms apart well enough, and a record's own method is slow. */
        @Override
        public int hashCode() {
            return name.hashCode() + text.hashCode();
        }
    }

    private final List<Term> terms;
    private final long[] counts;

    private OwnNumbers(List<Term> terms, long[] counts) {
        this.terms = terms;
        this.counts = counts;
    }

    /** A caller's numbers. Only those that a host app has given are still to be read. */
    public static OwnNumbers of(Caller caller) {
        return caller.limits() instanceof OwnNumbers known ? known : read(caller.limits(), HOST_APP);
    }

    /** Reads a JSON object or a map. What is wrong with it is kept for {@link #mistakes}, and a null is no number. */
    public static OwnNumbers read(@Nullable Object given, Origin origin) {
        if (given == null || (given instanceof Map<?, ?> map && map.isEmpty())) {
            return NONE;
        }
        if (!(given instanceof Map<?, ?> map) || map.size() > Limit.MAX_IN_ONE_PLACE) {
            String expected =
                    "expected an object with up to " + Limit.MAX_IN_ONE_PLACE + " numbers, by the names of limits";
            return new OwnNumbers(List.of(new Term("limits", origin, null, "?", expected)), new long[1]);
        }
        List<Term> terms = new ArrayList<>(map.size());
        long[] counts = new long[map.size()];
        map.forEach((written, value) -> {
            if (value == null) {
                return;
            }
            String name = Phrases.shortened(String.valueOf(written), Limit.MAX_NAME_LENGTH)
                    .toLowerCase(Locale.ROOT);
            try {
                LimitNumber number = LimitNumber.parse(value.toString().strip(), origin);
                counts[terms.size()] = number.count();
                terms.add(termOf(name, number));
            } catch (IllegalArgumentException e) {
                terms.add(new Term(
                        name, origin, null, Phrases.shortened(value.toString()), String.valueOf(e.getMessage())));
            }
        });
        return new OwnNumbers(
                List.copyOf(terms), terms.size() == counts.length ? counts : Arrays.copyOf(counts, terms.size()));
    }

    public static OwnNumbers of(Map<String, LimitNumber> numbers) {
        SortedMap<String, LimitNumber> sorted = new TreeMap<>();
        numbers.forEach((name, number) -> sorted.put(name.toLowerCase(Locale.ROOT), number));
        return new OwnNumbers(
                sorted.entrySet().stream()
                        .map(entry -> termOf(entry.getKey(), entry.getValue()))
                        .toList(),
                sorted.values().stream().mapToLong(LimitNumber::count).toArray());
    }

    /** The number that a limit has. */
    public static OwnNumbers of(Limit limit) {
        return of(Map.of(limit.name(), LimitNumber.of(limit)));
    }

    private static Term termOf(String name, LimitNumber number) {
        return new Term(name, number.origin(), number.withCount(0), "", "");
    }

    /** The same, with an equal list of terms that is held in memory only once. */
    public OwnNumbers sharing(UnaryOperator<List<Term>> interner) {
        return isEmpty() ? NONE : new OwnNumbers(interner.apply(terms), counts);
    }

    /** The number for a limit of this name; null if there is none that can be read. */
    public @Nullable LimitNumber named(String name) {
        for (int i = 0; i < counts.length; i++) {
            if (terms.get(i).name().equalsIgnoreCase(name)) {
                return numberAt(i);
            }
        }
        return null;
    }

    /** These, and the others where they have none of that name. */
    public OwnNumbers over(OwnNumbers others) {
        if (isEmpty() || others.isEmpty()) {
            return isEmpty() ? others : this;
        }
        Map<String, LimitNumber> all = new HashMap<>();
        Stream.of(others, this)
                .forEach(some -> some.terms.forEach(term -> all.compute(
                        term.name(), (name, below) -> some.named(name) == null ? below : some.named(name))));
        return of(all);
    }

    /** Those that can be read, and whose name is wanted. */
    public OwnNumbers only(Predicate<String> isWanted) {
        List<Term> kept = new ArrayList<>(0);
        long[] keptCounts = new long[counts.length];
        for (int i = 0; i < counts.length; i++) {
            if (terms.get(i).unit() != null && isWanted.test(terms.get(i).name())) {
                keptCounts[kept.size()] = counts[i];
                kept.add(terms.get(i));
            }
        }
        return kept.isEmpty() ? NONE : new OwnNumbers(kept, Arrays.copyOf(keptCounts, kept.size()));
    }

    /** Where they came from; null if there are none. */
    public @Nullable Origin origin() {
        return isEmpty() ? null : terms.get(0).origin();
    }

    /** Tells of each entry that cannot be read, or to which there is an objection: its name, and what is wrong in words. */
    public void mistakes(
            BiFunction<String, LimitNumber, @Nullable String> objections, BiConsumer<String, String> tell) {
        for (int i = 0; i < counts.length; i++) {
            Term term = terms.get(i);
            LimitNumber number = numberAt(i);
            String why = number == null ? term.mistake() : objections.apply(term.name(), number);
            if (why != null) {
                tell.accept(term.name(), why);
            }
        }
    }

    private @Nullable LimitNumber numberAt(int index) {
        LimitNumber unit = terms.get(index).unit();
        return unit == null ? null : unit.withCount(counts[index]);
    }

    @Override
    public Set<Entry<String, String>> entrySet() {
        Map<String, String> texts = new LinkedHashMap<>();
        for (int i = 0; i < counts.length; i++) {
            texts.putIfAbsent(
                    terms.get(i).name(),
                    Objects.toString(numberAt(i), terms.get(i).text()));
        }
        return Collections.unmodifiableSet(texts.entrySet());
    }

    @Override
    public int size() {
        return counts.length;
    }

    /** Numbers from one source are found equal without being made into text. */
    @Override
    public boolean equals(@Nullable Object other) {
        return (other instanceof OwnNumbers numbers
                        && Arrays.equals(counts, numbers.counts)
                        && terms.equals(numbers.terms))
                || super.equals(other);
    }

    @Override
    public int hashCode() {
        return super.hashCode();
    }
}
