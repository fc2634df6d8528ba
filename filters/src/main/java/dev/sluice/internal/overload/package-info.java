/** What keeps a flood from filling the memory or the log. */
@NullMarked
package dev.sluice.internal.overload;

import org.jspecify.annotations.NullMarked;
