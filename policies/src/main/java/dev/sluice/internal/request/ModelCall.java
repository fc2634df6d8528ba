package dev.sluice.internal.request;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a request to a model API asks for, as far as can be told before it is answered.
 *
 * @param model in lower case; null if it names none, or that cannot be read
 * @param inDoubt whether it may name a model that could not be read
 * @param inputTokens an estimate from its text
 * @param outputCap the most tokens that it allows in the answer, or {@link #NO_CAP}
 * @param isFree whether it is of a kind that uses no tokens, as a GET is
 */
public record ModelCall(@Nullable String model, boolean inDoubt, long inputTokens, long outputCap, boolean isFree) {

    public static final long NO_CAP = -1;
    public static final ModelCall FREE = new ModelCall(null, false, 0, 0, true);

    /** The call of a request whose body has not been read. */
    public static final ModelCall UNREAD = new ModelCall(null, true, 0, 0, false);

    private static final Set<String> FREE_METHODS = Set.of("GET", "HEAD", "OPTIONS", "DELETE");

    public static boolean isFreeMethod(String method) {
        return FREE_METHODS.contains(method);
    }
}
