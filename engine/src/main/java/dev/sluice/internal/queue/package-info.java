/** The order in which waiting requests go on, for load shedding and for limits with {@code wait}. */
@NullMarked
package dev.sluice.internal.queue;

import org.jspecify.annotations.NullMarked;
