/** Turns a request and its caller into charges: which counter each limit takes from, and how much. */
@NullMarked
package dev.sluice.internal.admission;

import org.jspecify.annotations.NullMarked;
