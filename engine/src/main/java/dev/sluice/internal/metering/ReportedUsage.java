package dev.sluice.internal.metering;

import dev.sluice.internal.policy.TokenUsage;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The figures of usage in a response, under the names that each vendor has for them. A stream's are running totals, so the
 * last of each counts.
 */
final class ReportedUsage {

    private enum Figure {
        /** All input. */
        PROMPT("usage.prompt_tokens", "usageMetadata.promptTokenCount", "prompt_eval_count"),
        /** All input at OpenAI, and at Anthropic only what is not cached. */
        INPUT("usage.input_tokens"),
        TOOL_INPUT("usageMetadata.toolUsePromptTokenCount"),
        CACHED_PART(
                "usage.prompt_tokens_details.cached_tokens",
                "usage.input_tokens_details.cached_tokens",
                "usageMetadata.cachedContentTokenCount"),
        WRITTEN_PART("usage.prompt_tokens_details.cache_write_tokens", "usage.input_tokens_details.cache_write_tokens"),
        CACHED_BESIDE("usage.cache_read_input_tokens"),
        WRITTEN_BESIDE("usage.cache_creation_input_tokens"),
        OUTPUT("usage.completion_tokens", "usage.output_tokens", "usageMetadata.candidatesTokenCount", "eval_count"),
        THOUGHTS("usageMetadata.thoughtsTokenCount"),
        TOTAL("usage.total_tokens", "usageMetadata.totalTokenCount");

        @SuppressWarnings("ImmutableEnumChecker")
        private final List<String> paths;

        Figure(String... paths) {
            this.paths = List.of(paths);
        }
    }

    /** A stream's events have the usage inside the response or the message that they are about. */
    private static final Map<String, Figure> BY_PATH = Stream.of(Figure.values())
            .flatMap(figure -> figure.paths.stream()
                    .flatMap(path -> Stream.of("", "response.", "message.")
                            .map(prefix -> Map.entry(JsonScanner.normalised(prefix + path), figure))))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));

    private final Map<Figure, Long> figures = new EnumMap<>(Figure.class);

    /** Takes a literal in. True if it is one of the figures. */
    boolean note(JsonScanner at) {
        Figure figure = BY_PATH.get(at.path());
        long count = figure == null ? -1 : at.count();
        if (count >= 0) {
            figures.put(figure, count);
        }
        return count >= 0;
    }

    boolean isEmpty() {
        return figures.isEmpty();
    }

    /** What they come to, with this input if they tell none. */
    TokenUsage tokens(long estimatedInput) {
        boolean isBeside = !figures.containsKey(Figure.PROMPT) && !figures.containsKey(Figure.TOTAL);
        long cached = Math.max(of(Figure.CACHED_PART), of(Figure.CACHED_BESIDE));
        long written = Math.max(of(Figure.WRITTEN_PART), of(Figure.WRITTEN_BESIDE));
        long output = of(Figure.OUTPUT) + of(Figure.THOUGHTS);
        if (!figures.containsKey(Figure.PROMPT) && !figures.containsKey(Figure.INPUT)) {
            return TokenUsage.of(
                    figures.containsKey(Figure.TOTAL) ? Math.max(0, of(Figure.TOTAL) - output) : estimatedInput,
                    output);
        }
        long input = figures.getOrDefault(Figure.PROMPT, of(Figure.INPUT))
                + of(Figure.TOOL_INPUT)
                + (isBeside ? of(Figure.CACHED_BESIDE) + of(Figure.WRITTEN_BESIDE) : 0);
        return new TokenUsage(
                input,
                cached,
                written,
                figures.containsKey(Figure.TOTAL) && of(Figure.TOTAL) >= input ? of(Figure.TOTAL) - input : output);
    }

    private long of(Figure figure) {
        return figures.getOrDefault(figure, 0L);
    }
}
