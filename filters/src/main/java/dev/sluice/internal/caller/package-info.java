/** Finds out who is calling. */
@NullMarked
package dev.sluice.internal.caller;

import org.jspecify.annotations.NullMarked;
