/**
 * Moves bytes from one connection to another no faster than they are taken. Clients' and upstreams' connections share
 * it.
 */
@NullMarked
package dev.sluice.edge.backpressure;

import org.jspecify.annotations.NullMarked;
