/** The {@code Idempotency} filter: a request with a key runs once, and its repeats get its response. */
@NullMarked
package dev.sluice.internal.idempotency;

import org.jspecify.annotations.NullMarked;
