/** What keeps a flood from filling the memory or the log. */
@NullMarked
package dev.sluice.overload;

import org.jspecify.annotations.NullMarked;
