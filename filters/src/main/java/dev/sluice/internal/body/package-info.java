/** Reads a request's body, and puts it back. */
@NullMarked
package dev.sluice.internal.body;

import org.jspecify.annotations.NullMarked;
