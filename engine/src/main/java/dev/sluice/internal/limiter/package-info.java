/**
 * Takes charges from counters, in this process or in a shared store. Only this step knows about deadlines, the breaker
 * and the fallback.
 *
 * <pre>
 * RefusalCache -> ShardClient (Batcher, CallDeadline, breaker) -> Receipts -> the store
 *                      \-> Fallback -> UnsyncedUsage <-------------------/
 * </pre>
 */
@NullMarked
package dev.sluice.internal.limiter;

import org.jspecify.annotations.NullMarked;
