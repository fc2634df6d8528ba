/** What becomes of an upstream that is offered more than it can serve, under each way of protecting it. */
@NullMarked
package dev.sluice.bench.overload;

import org.jspecify.annotations.NullMarked;
