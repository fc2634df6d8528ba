/**
 * Load shedding: learning how many requests an upstream can have at once, and sharing those places fairly. It knows nothing
 * of HTTP and reads no clock, so that it can be tested in simulated time. Times are microseconds.
 *
 * <p>A {@link dev.sluice.internal.shedding.ConcurrencyLimiter} stands before each upstream. Its {@code FairQueue} says who goes next, and
 * its {@code ConcurrencyLimit} how many. That limit comes from an {@code OverloadDetector} while the upstream is healthy, and
 * only delays requests. That detector or the {@code DistressDetector} finds an overload. The limit then comes from a {@code Regulator}, and only then are requests shed.
 */
@NullMarked
package dev.sluice.internal.shedding;

import org.jspecify.annotations.NullMarked;
