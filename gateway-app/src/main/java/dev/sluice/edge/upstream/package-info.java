/** The upstreams' side: sends a request on with Reactor Netty's client, and passes the response back. */
@NullMarked
package dev.sluice.edge.upstream;

import org.jspecify.annotations.NullMarked;
