/** Mends what Reactor Netty's connections get wrong, in a host app as in the standalone gateway. */
@NullMarked
package dev.sluice.internal.proxy;

import org.jspecify.annotations.NullMarked;
