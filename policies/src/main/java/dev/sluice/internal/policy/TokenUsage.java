package dev.sluice.internal.policy;

/**
 * The tokens of one call to a model.
 *
 * @param input all of it, cached or not
 * @param cachedInput the part of the input that was read from the vendor's cache
 * @param cacheWrite the part of the input that was written to it
 * @param output all of it, reasoning included
 */
public record TokenUsage(long input, long cachedInput, long cacheWrite, long output) {

    public static final TokenUsage NONE = of(0, 0);

    public TokenUsage {
        cachedInput = Math.min(cachedInput, input);
        cacheWrite = Math.min(cacheWrite, input - cachedInput);
    }

    public static TokenUsage of(long input, long output) {
        return new TokenUsage(input, 0, 0, output);
    }

    public long uncachedInput() {
        return input - cachedInput - cacheWrite;
    }
}
