/** Finds a request's route, and runs that route's filters. */
@NullMarked
package dev.sluice.edge.route;

import org.jspecify.annotations.NullMarked;
