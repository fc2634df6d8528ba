/** The public page about a policy's limits. */
@NullMarked
package dev.sluice.publish;

import org.jspecify.annotations.NullMarked;
