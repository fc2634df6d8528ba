/** Requests that wait for a limit in place of being refused. */
@NullMarked
package dev.sluice.internal.waiting;

import org.jspecify.annotations.NullMarked;
