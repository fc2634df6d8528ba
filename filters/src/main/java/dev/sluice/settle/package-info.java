/** Sets charges right once a request has run: refunds, costs that are known afterwards, and in-flight slots. */
@NullMarked
package dev.sluice.settle;

import org.jspecify.annotations.NullMarked;
