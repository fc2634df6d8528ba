/** Finds out from an exchange who is calling, from where, and for what. */
@NullMarked
package dev.sluice.identify;

import org.jspecify.annotations.NullMarked;
