package dev.sluice.cli.accesslog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.cli.CommandFailure;
import dev.sluice.internal.policy.Phrases;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.function.SingletonSupplier;

/**
 * The formats that a log's lines may have.
 *
 * @param takesW3c whether a log may also describe itself, in a line {@code #Fields:}
 * @param areGiven whether the user has chosen them
 */
record Formats(List<Named> layouts, boolean takesW3c, boolean areGiven, GivenFields fields) {

    static final String W3C = "w3c";

    private static final List<String> W3C_NAMES = List.of(W3C, "iis", "cloudfront");
    private static final List<Named> KNOWN = readKnown();

    record Named(String name, Layout layout) {}

    /** Those of {@code --log-format} and {@code --field}, or else all that are known. */
    static Formats of(List<String> formats, List<String> fields) {
        List<Named> layouts = formats.isEmpty()
                ? KNOWN
                : formats.stream().flatMap(Formats::named).toList();
        GivenFields given = new GivenFields(fields);
        if (!fields.isEmpty()) {
            return new Formats(withFields(given, layouts, !formats.isEmpty()), false, true, given);
        }
        return new Formats(
                layouts, formats.isEmpty() || formats.stream().anyMatch(Formats::isW3c), !formats.isEmpty(), given);
    }

    static List<String> names() {
        return Stream.concat(KNOWN.stream().map(Named::name), W3C_NAMES.stream())
                .distinct()
                .toList();
    }

    private static boolean isW3c(String format) {
        return W3C_NAMES.contains(format.strip().toLowerCase(Locale.ROOT));
    }

    private static Stream<Named> named(String format) {
        String name = format.strip().toLowerCase(Locale.ROOT);
        if (names().contains(name)) {
            return KNOWN.stream().filter(known -> known.name().equals(name));
        }
        if (!format.contains("$") && !format.contains("%")) {
            throw CommandFailure.wrongUsage(
                    name.matches("[\\w-]+")
                            ? "--log-format: unknown format; " + Phrases.suggestion(name, names())
                            : "--log-format: it has no variable. Put it in single quotes, or your shell takes them out");
        }
        try {
            return Stream.of(new Named("custom", new TextLayout(LogFormatSyntax.ofServer(format))));
        } catch (IllegalArgumentException e) {
            throw CommandFailure.wrongUsage("--log-format: " + e.getMessage());
        }
    }

    /** Fields that describe a whole request stand alone. Fewer are changes to the known formats. */
    private static List<Named> withFields(GivenFields fields, List<Named> bases, boolean areChosen) {
        JsonLayout own = fields.layout();
        List<Named> layouts = !areChosen && Field.lacking(own.paths()::containsKey) == null
                ? List.of(new Named("custom JSON", fields.watching(own)))
                : bases.stream()
                        .filter(base -> base.layout() instanceof JsonLayout)
                        .map(base -> new Named(base.name(), fields.watching(own.over((JsonLayout) base.layout()))))
                        .toList();
        if (layouts.isEmpty()) {
            throw CommandFailure.wrongUsage("--field is for JSON, and this --log-format has no such fields");
        }
        return layouts;
    }

    private static List<Named> readKnown() {
        List<Named> known = new ArrayList<>(List.of(new Named("sluice", new SluiceLayout())));
        List<String> names = List.of();
        try {
            for (String line : new ClassPathResource("formats.txt", Formats.class)
                    .getContentAsString(UTF_8)
                    .lines()
                    .toList()) {
                List<String> words = List.of(line.strip().split(" ", -1));
                if (line.startsWith(" ")) {
                    Layout layout = line.contains("$") ? onDemand(line.strip()) : JsonLayout.of(words);
                    names.forEach(name -> known.add(new Named(name, layout)));
                } else if (!line.startsWith("#")) {
                    names = words;
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return List.copyOf(known);
    }

    /** Most logs fit the first formats that are tried, and compiling all would delay every run. */
    private static Layout onDemand(String description) {
        SingletonSupplier<Layout> compiled = SingletonSupplier.of(() -> new TextLayout(description));
        return line -> compiled.obtain().fieldsOf(line);
    }
}
