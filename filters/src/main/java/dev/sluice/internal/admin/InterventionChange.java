package dev.sluice.internal.admin;

import dev.sluice.internal.admission.Intervention;
import org.jspecify.annotations.Nullable;

/**
 * What a block, an override or a lift did.
 *
 * @param shared false if the store does not answer, so that for now it holds on one replica only
 * @param warning why it may be a mistake; null if nothing says so
 * @param replaces whose block or override it takes the place of, in a sentence; null if there is none that needs consent
 */
public record InterventionChange(
        Intervention intervention,
        boolean shared,
        @Nullable String warning,
        @Nullable String replaces) {}
