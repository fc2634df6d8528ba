/** Benchmarks. {@code docs/performance.md} has their method and their results. */
@NullMarked
package dev.sluice.bench;

import org.jspecify.annotations.NullMarked;
