package dev.sluice.internal.shedding;

/** What the operator has said of an upstream's limit. Over {@code max}, requests are shed even if it is healthy. */
public record Bounds(int min, int max) {

    public static final Bounds NONE = new Bounds(1, Integer.MAX_VALUE);

    double clamp(double limit) {
        return Math.max(min, Math.min(limit, max));
    }
}
