/**
 * Turns a request's charges into a decision. Only this step knows about deadlines, the breaker and fallback.
 *
 * <pre>
 * recent refusals -> shared calls -> deadline + breaker -> shard
 *                                             \-> failure mode -> arrears
 * </pre>
 */
@NullMarked
package dev.sluice.internal.limiter;

import org.jspecify.annotations.NullMarked;
