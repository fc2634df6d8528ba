/** Tells the operator of decisions: metrics, traces and the access log. */
@NullMarked
package dev.sluice.report;

import org.jspecify.annotations.NullMarked;
