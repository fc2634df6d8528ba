/** What all commands share: reports, tables and failures. */
@NullMarked
package dev.sluice.cli;

import org.jspecify.annotations.NullMarked;
