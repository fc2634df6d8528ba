package dev.sluice.internal.policy;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What a call to a model is billed for. Each kind has a price of its own, and most are a part of another kind. */
public enum UsageKind {
    INPUT(null),
    CACHED_INPUT(INPUT),
    CACHED_AUDIO_INPUT(CACHED_INPUT),
    CACHE_WRITE(INPUT),
    CACHE_WRITE_1H(CACHE_WRITE),
    AUDIO_INPUT(INPUT),
    IMAGE_INPUT(INPUT),
    OUTPUT(null),
    AUDIO_OUTPUT(OUTPUT),
    IMAGE_OUTPUT(OUTPUT),
    /** A search of the web, which is no token. */
    SEARCH(null);

    /** Each kind comes before its parts. */
    public static final List<UsageKind> ALL = List.of(values());

    private final @Nullable UsageKind whole;
    private final String text;

    UsageKind(@Nullable UsageKind whole) {
        this.whole = whole;
        this.text = name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** The kind that it is a part of; null if there is none. */
    public @Nullable UsageKind whole() {
        return whole;
    }

    /** Its name in a price list. */
    @Override
    public String toString() {
        return text;
    }
}
