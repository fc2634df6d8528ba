/** Counts decisions and tokens for the operator. */
@NullMarked
package dev.sluice.internal.observability;

import org.jspecify.annotations.NullMarked;
