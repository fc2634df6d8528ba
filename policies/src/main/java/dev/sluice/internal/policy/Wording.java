package dev.sluice.internal.policy;

import org.jspecify.annotations.Nullable;

/**
 * What a limit's refusals say in place of the usual.
 *
 * @param code a string or a number
 */
public record Wording(@Nullable Object code, @Nullable Template message, int status) {

    public static final Wording USUAL = new Wording(null, null, 429);
}
