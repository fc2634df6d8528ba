/** The last few minutes' decisions, in bounded memory. */
@NullMarked
package dev.sluice.internal.traffic;

import org.jspecify.annotations.NullMarked;
