/** The one clock, and the one scheduler of periodic work. */
@NullMarked
package dev.sluice.internal.time;

import org.jspecify.annotations.NullMarked;
