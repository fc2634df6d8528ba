/** The public page about a policy's limits. */
@NullMarked
package dev.sluice.cli.docs;

import org.jspecify.annotations.NullMarked;
