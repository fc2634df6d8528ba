package dev.sluice.internal.metering;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.policy.TokenUsage.Pass;
import dev.sluice.internal.policy.UsageKind;
import dev.sluice.internal.request.ModelCall;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How one API's figures add up to a call's usage. */
final class UsageFormat {

    static final String HEADER = "header:";

    private static final List<UsageFormat> ALL = Apis.ALL.stream()
            .filter(api -> !api.usage().isEmpty())
            .map(UsageFormat::new)
            .toList();

    private static final Set<String> TIERS = Apis.pathsOf(Apis.ALL, Api::tier);

    /** The paths that any format reads, those of them that are in a list, and those lists. */
    static final Set<String> PATHS = Stream.concat(
                    ALL.stream().flatMap(format -> format.paths.stream()), TIERS.stream())
            .collect(toSet());

    static final Set<String> PATHS_IN_LISTS =
            inLists().flatMap(UsageFormat::pathsOf).collect(toSet());
    static final Set<String> LISTS =
            inLists().map(term -> requireNonNull(term.list())).collect(toSet());

    static final List<String> HEADERS = PATHS.stream()
            .filter(path -> path.startsWith(HEADER))
            .map(path -> path.substring(HEADER.length()))
            .toList();

    /** A minute of audio counts as 1,000 tokens. OpenAI prices its two kinds of transcription alike at that rate. */
    private static final long TOKENS_PER_MINUTE = 1000;

    /**
     * A response's usage.
     *
     * @param usage without input if the response tells none
     * @param doubts the names of the figures that could not be explained, and were charged on the safe side
     */
    record Report(TokenUsage usage, List<String> doubts) {

        static final Report NONE = new Report(TokenUsage.NONE, List.of());
    }

    private final Api api;
    private final Map<String, List<Figure>> figures;
    private final Map<String, List<Figure>> ofAPass;

    private final Set<String> paths;

    private UsageFormat(Api api) {
        this.api = api;
        this.figures = figuresOf(api.usage(), text -> text);
        String parent = api.parts().substring(0, api.parts().lastIndexOf('.') + 1);
        Map<String, List<String>> repeated = new HashMap<>(api.parts().isEmpty() ? Map.of() : api.usage());
        repeated.computeIfPresent("total", (name, total) -> null);
        if (!repeated.isEmpty()) {
            repeated.put("model", List.of(parent + "model"));
        }
        this.ofAPass = figuresOf(repeated, text -> text.replace(parent, api.parts() + "[]."));
        this.paths = terms().flatMap(UsageFormat::pathsOf).collect(toSet());
    }

    /**
     * The format that knows most of a response's values; null if none fits. A route may send a path to any API, so the path's own API only
     * wins a tie.
     */
    static @Nullable UsageFormat of(ResponseValues values, @Nullable Api own) {
        UsageFormat best = null;
        int bestScore = 0;
        for (UsageFormat format : ALL) {
            int score = format.scoreOf(values, own != null && own.name().equals(format.api.name()));
            if (score > bestScore) {
                best = format;
                bestScore = score;
            }
        }
        return best;
    }

    /** How well it fits; 0 if it does not. Seconds are too common a figure to go by at another API's path. */
    private int scoreOf(ResponseValues values, boolean isOwn) {
        boolean fits = (isOwn || !figures.containsKey("seconds"))
                && Stream.of("input", "output", "total", "search", "seconds").anyMatch(name -> has(name, values));
        long known = paths.stream()
                .filter(path -> values.at(path).values().stream().anyMatch(value -> value.count() >= 0))
                .count();
        return !fits ? 0 : api.isSummary() ? 1 : 2 * (int) known + (isOwn ? 1 : 0);
    }

    Report read(ResponseValues values, boolean restIsOutput) {
        List<String> doubts = new ArrayList<>(0);
        Map<UsageKind, Long> counts = countsOf(figures, values, Figure.ALL);
        long cache = of(UsageKind.CACHED_INPUT, counts) + of(UsageKind.CACHE_WRITE, counts);
        long total = valueOf(figures, "total", values, Figure.ALL);
        long rest = total - of(UsageKind.INPUT, counts) - of(UsageKind.OUTPUT, counts);
        if (!has("input", values)) {
            long audio = Division.up(valueOf(figures, "seconds", values, Figure.ALL) * TOKENS_PER_MINUTE, 60);
            counts.put(UsageKind.INPUT, Math.max(rest, audio));
            counts.merge(UsageKind.AUDIO_INPUT, audio, Long::sum);
        } else if (has("total", values) && rest != 0) {
            counts.merge(UsageKind.OUTPUT, Math.max(0, rest), Long::sum);
            doubts.addAll(rest > 0 && restIsOutput ? List.of() : namesOf("total"));
        } else if (!has("total", values)) {
            values.unknown().forEach((path, figure) -> {
                if (isBesideTheInput(path)) {
                    counts.merge(isInput(path) ? UsageKind.INPUT : UsageKind.OUTPUT, figure.count(), Long::sum);
                    doubts.add(figure.text());
                }
            });
        }
        long excess = cache - of(UsageKind.INPUT, counts);
        if (excess > 0) {
            // Either the cache's reads and writes overlap, and the dearer writes count, or they are no part of the
            // input.
            boolean overlap = excess <= Math.min(of(UsageKind.CACHED_INPUT, counts), of(UsageKind.CACHE_WRITE, counts));
            counts.merge(overlap ? UsageKind.CACHED_INPUT : UsageKind.INPUT, overlap ? -excess : cache, Long::sum);
            doubts.addAll(namesOf("cached-input"));
        }
        doubts.addAll(valueOf(figures, "unreported", values, Figure.ALL) > 0 ? namesOf("unreported") : List.of());
        doubts.addAll(values.isIncomplete() ? List.of("a list that is too long") : List.of());
        return new Report(
                inPasses(
                        new TokenUsage(List.of(new Pass(modelIn(figures, values, 0), counts)), tiersIn(values)),
                        values),
                doubts);
    }

    /** The passes, if the response lists them. Its own figures leave some passes out, and have what no pass has, such as searches. */
    private TokenUsage inPasses(TokenUsage whole, ResponseValues values) {
        if (ofAPass.isEmpty()) {
            return whole;
        }

        List<Pass> passes = values.at(firstPathOf(ofAPass, "output")).keySet().stream()
                .map(element -> new Pass(modelIn(ofAPass, values, element), countsOf(ofAPass, values, element)))
                .toList();
        TokenUsage listed = passes.isEmpty() ? whole : new TokenUsage(passes, whole.tiers());
        for (UsageKind kind : UsageKind.ALL) {
            listed = listed.plus(kind, Math.max(0, whole.count(kind) - listed.count(kind)));
        }
        return listed;
    }

    /** For figures that fit no format. The largest may be their total, and what is not plainly input is the dearer output. */
    static Report guess(ResponseValues values) {
        long input = 0;
        long output = 0;
        long total = 0;
        for (Map.Entry<String, ResponseValues.Value> figure : values.unknown().entrySet()) {
            long count = figure.getValue().count();
            if (figure.getKey().contains("total") && !figure.getKey().matches(".*(input|prompt|output|completion).*")) {
                total = Math.max(total, count);
            } else if (isInput(figure.getKey())) {
                input += count;
            } else {
                output += count;
            }
        }
        return new Report(
                TokenUsage.of(input, Math.max(output, total - input)),
                values.unknown().values().stream()
                        .map(ResponseValues.Value::text)
                        .toList());
    }

    private static @Nullable String modelIn(Map<String, List<Figure>> figures, ResponseValues values, int element) {
        ResponseValues.Value model = figures.containsKey("model")
                ? values.at(firstPathOf(figures, "model")).get(element)
                : null;
        return model == null ? null : ModelCall.nameOf(model.text());
    }

    private static boolean isInput(String path) {
        return path.contains("input") || path.contains("prompt");
    }

    private boolean isBesideTheInput(String path) {
        String input = firstPathOf(figures, "input");
        return path.substring(0, path.lastIndexOf('.') + 1).equals(input.substring(0, input.lastIndexOf('.') + 1));
    }

    private static Set<String> tiersIn(ResponseValues values) {
        return TIERS.stream()
                .flatMap(path -> values.at(path).values().stream())
                .flatMap(value -> Stream.ofNullable(TokenUsage.tierOf(value.text())))
                .collect(toSet());
    }

    private boolean has(String name, ResponseValues values) {
        return figures.getOrDefault(name, List.of()).stream()
                .flatMap(figure -> figure.terms().stream())
                .anyMatch(term -> term.key() == null && !values.at(term.path()).isEmpty());
    }

    private List<String> namesOf(String figure) {
        return api.usage().getOrDefault(figure, List.of()).subList(0, 1);
    }

    private Stream<Figure.Term> terms() {
        return Stream.of(figures, ofAPass)
                .flatMap(byName -> byName.values().stream())
                .flatMap(List::stream)
                .flatMap(figure -> figure.terms().stream());
    }

    private static Stream<Figure.Term> inLists() {
        return ALL.stream().flatMap(UsageFormat::terms).filter(term -> term.list() != null);
    }

    private static Stream<String> pathsOf(Figure.Term term) {
        return Stream.concat(Stream.of(term.path()), Stream.ofNullable(term.key()));
    }

    private static String firstPathOf(Map<String, List<Figure>> figures, String name) {
        return requireNonNull(figures.get(name)).get(0).terms().get(0).path();
    }

    private static Map<UsageKind, Long> countsOf(
            Map<String, List<Figure>> figures, ResponseValues values, int element) {
        Map<UsageKind, Long> counts = new EnumMap<>(UsageKind.class);
        UsageKind.ALL.forEach(kind -> counts.put(kind, valueOf(figures, kind.toString(), values, element)));
        return counts;
    }

    private static long valueOf(Map<String, List<Figure>> figures, String name, ResponseValues values, int element) {
        long largest = 0;
        for (Figure figure : figures.getOrDefault(name, List.of())) {
            largest = Math.max(largest, figure.in(values, element));
        }
        return largest;
    }

    private static long of(UsageKind kind, Map<UsageKind, Long> counts) {
        return counts.getOrDefault(kind, 0L);
    }

    private static Map<String, List<Figure>> figuresOf(Map<String, List<String>> texts, UnaryOperator<String> change) {
        Map<String, List<Figure>> figures = new HashMap<>();
        texts.forEach((name, ways) ->
                figures.put(name, ways.stream().map(change).map(Figure::of).toList()));
        return figures;
    }
}
