/** The clients' side: their connections, what those may hold and for how long, and the responses to them. */
@NullMarked
package dev.sluice.edge.downstream;

import org.jspecify.annotations.NullMarked;
