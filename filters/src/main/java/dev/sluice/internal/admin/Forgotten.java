package dev.sluice.internal.admin;

import org.jspecify.annotations.Nullable;

/**
 * The answer to {@code forget}.
 *
 * @param shared false if the store does not answer, so that only this replica has forgotten it
 */
public record Forgotten(
        @Nullable String tenant, boolean shared, @Nullable String note) {}
