/** Tells the operator of decisions: metrics, traces and the access log. */
@NullMarked
package dev.sluice.internal.observability;

import org.jspecify.annotations.NullMarked;
