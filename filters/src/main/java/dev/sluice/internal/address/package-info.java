/** Finds out where a request comes from. */
@NullMarked
package dev.sluice.internal.address;

import org.jspecify.annotations.NullMarked;
