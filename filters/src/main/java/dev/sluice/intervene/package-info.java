/** An operator's blocks and overrides, which every replica holds in memory and shares through the store. */
@NullMarked
package dev.sluice.intervene;

import org.jspecify.annotations.NullMarked;
