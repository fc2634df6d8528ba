/** The command {@code test}: cases that are kept beside a policy, run on the gateway's own admission code. */
@NullMarked
package dev.sluice.cli.test;

import org.jspecify.annotations.NullMarked;
