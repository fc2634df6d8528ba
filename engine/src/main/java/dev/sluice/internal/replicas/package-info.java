/** What replicas tell each other: blocks, overrides and their status. */
@NullMarked
package dev.sluice.internal.replicas;

import org.jspecify.annotations.NullMarked;
