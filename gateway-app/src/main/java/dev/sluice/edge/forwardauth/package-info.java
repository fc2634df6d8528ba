/** Answering another proxy's forward-auth call. The call is made to look like the client's request, which then takes the usual way. */
@NullMarked
package dev.sluice.edge.forwardauth;

import org.jspecify.annotations.NullMarked;
