/** The three gateway filters, and the way a request takes through them: identify, match, decide, respond. */
@NullMarked
package dev.sluice.filter;

import org.jspecify.annotations.NullMarked;
