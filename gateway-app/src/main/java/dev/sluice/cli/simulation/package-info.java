/** Counters on a clock that a log or a test moves. */
@NullMarked
package dev.sluice.cli.simulation;

import org.jspecify.annotations.NullMarked;
