package dev.sluice.internal.request;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a request to a model API asks for, as far as can be told before it is answered.
 *
 * @param model in lower case; null if it names none, or that cannot be read
 * @param inDoubt whether it may use a model that it does not name, or whose name could not be read
 * @param inputTokens an estimate from its text
 * @param outputCap the most tokens that it allows in the answer, or {@link #NO_CAP}
 * @param isFree whether it is of a kind that uses no tokens, as a GET is
 * @param otherModels those that it names beside its own, such as an advisor or a fallback
 * @param tiers the service tiers that it asks for
 * @param unmetered why no response will tell its usage; null if one can
 */
public record ModelCall(
        @Nullable String model,
        boolean inDoubt,
        long inputTokens,
        long outputCap,
        boolean isFree,
        List<String> otherModels,
        Set<String> tiers,
        @Nullable UncountableRequestException unmetered) {

    public static final long NO_CAP = -1;

    public static final ModelCall FREE = new ModelCall(null, false, 0, 0, true);

    /** The call of a request whose body has not been read. */
    public static final ModelCall UNREAD = new ModelCall(null, true, 0, 0, false);

    public static final ModelCall WEB_SOCKET = new ModelCall(
            null,
            true,
            0,
            0,
            false,
            List.of(),
            Set.of(),
            new UncountableRequestException(
                    426, "A WebSocket cannot be metered, and a limit on models covers this path. Use plain HTTP."));

    private static final Pattern COLLECTION =
            Pattern.compile("(?i)^((projects/[^/]+/locations/[^/]+/)?publishers/[^/]+/)?models/");

    private static final Set<String> FREE_METHODS = Set.of("GET", "HEAD", "OPTIONS", "DELETE");

    /** A call that can be metered, with one model and the standard tier. */
    public ModelCall(@Nullable String model, boolean inDoubt, long inputTokens, long outputCap, boolean isFree) {
        this(model, inDoubt, inputTokens, outputCap, isFree, List.of(), Set.of(), null);
    }

    /** The call of a request whose head tells all; null if its body has to be read. */
    public static @Nullable ModelCall ofHead(Request request) {
        return request.isWebSocket() ? WEB_SOCKET : FREE_METHODS.contains(request.method()) ? FREE : null;
    }

    /** A model's name as limits and prices go by it. */
    public static String nameOf(String written) {
        return withoutCollection(written.strip()).toLowerCase(Locale.ROOT);
    }

    /** A model's name, or a pattern for one, without the collection that Google puts before it. */
    public static String withoutCollection(String written) {
        return COLLECTION.matcher(written).replaceFirst("");
    }

    /** Whether anything is known of its tokens. */
    public boolean hasFigures() {
        return inputTokens > 0 || (outputCap != NO_CAP && !isFree);
    }

    /** Every model that it names. */
    public Stream<String> models() {
        return Stream.concat(Stream.ofNullable(model), otherModels.stream());
    }

    /** The same with this model, for a command that makes a call up. */
    public ModelCall madeUp(@Nullable String named, boolean isInDoubt, long input, long cap) {
        return new ModelCall(named, isInDoubt || inDoubt, input, cap, isFree, otherModels, tiers, unmetered);
    }
}
