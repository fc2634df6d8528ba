/** The budget for the bytes that requests keep in memory. */
@NullMarked
package dev.sluice.internal.buffer;

import org.jspecify.annotations.NullMarked;
