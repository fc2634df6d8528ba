/** Finds out from an exchange who is calling, from where, and for what. */
@NullMarked
package dev.sluice.internal.identity;

import org.jspecify.annotations.NullMarked;
