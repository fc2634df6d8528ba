/**
 * Reads policy files and inline limits into the policy model. Reading goes on past a mistake, so that one run reports
 * them all.
 */
@NullMarked
package dev.sluice.internal.policy.load;

import org.jspecify.annotations.NullMarked;
