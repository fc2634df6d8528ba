/** The three gateway filters, and the way a request takes through them: identify, match, decide, respond. */
@NullMarked
package dev.sluice.internal.gateway;

import org.jspecify.annotations.NullMarked;
