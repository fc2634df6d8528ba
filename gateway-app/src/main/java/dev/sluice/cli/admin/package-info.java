/** The commands that talk to a running gateway's admin API. */
@NullMarked
package dev.sluice.cli.admin;

import org.jspecify.annotations.NullMarked;
