/** The command {@code diff}: what a change of policy does in effect. */
@NullMarked
package dev.sluice.cli.diff;

import org.jspecify.annotations.NullMarked;
