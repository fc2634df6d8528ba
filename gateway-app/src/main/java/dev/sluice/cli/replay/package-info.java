/** Runs a log through a policy, with the gateway's own matcher and algorithms on the log's clock. */
@NullMarked
package dev.sluice.cli.replay;

import org.jspecify.annotations.NullMarked;
