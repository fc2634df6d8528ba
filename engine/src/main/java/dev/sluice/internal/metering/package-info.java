/** Reads what a request asks of a model, and what its response says was used. */
@NullMarked
package dev.sluice.internal.metering;

import org.jspecify.annotations.NullMarked;
