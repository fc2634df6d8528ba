/** What Sluice's own calls to other services share. */
@NullMarked
package dev.sluice.internal.outbound;

import org.jspecify.annotations.NullMarked;
