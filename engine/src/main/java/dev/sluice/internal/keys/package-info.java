/** Looks keys up at a key service, and keeps its answers. */
@NullMarked
package dev.sluice.internal.keys;

import org.jspecify.annotations.NullMarked;
