/**
 * The algorithms, as pure functions of a counter's usage and the time. Times and durations are microseconds.
 *
 * <p>Each algorithm has a twin in Lua, which the Redis store runs and a property test holds to the same answers.
 */
@NullMarked
package dev.sluice.internal.algorithm;

import org.jspecify.annotations.NullMarked;
