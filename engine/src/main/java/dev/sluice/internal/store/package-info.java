/** Where counters live. A store owns the clock, reports its errors, and knows nothing of HTTP. */
@NullMarked
package dev.sluice.internal.store;

import org.jspecify.annotations.NullMarked;
