/** How a host app tells Sluice who is calling. */
@NullMarked
package dev.sluice.identify;

import org.jspecify.annotations.NullMarked;
