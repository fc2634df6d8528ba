package dev.sluice.internal.admin;

import dev.sluice.internal.admission.Intervention;

/**
 * What a block, an override or a lift did.
 *
 * @param shared false if the store does not answer, so that for now it holds on one replica only
 */
public record Change(Intervention intervention, boolean shared) {}
