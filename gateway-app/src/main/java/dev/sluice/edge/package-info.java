/** What a gateway needs at the edge, in front of an API that knows nothing of it. Host apps make their own choices. */
@NullMarked
package dev.sluice.edge;

import org.jspecify.annotations.NullMarked;
