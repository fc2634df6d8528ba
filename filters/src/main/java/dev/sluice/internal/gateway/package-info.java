/** The gateway's way into admission: it finds out what a plan needs, acquires its charges, and answers or goes on. */
@NullMarked
package dev.sluice.internal.gateway;

import org.jspecify.annotations.NullMarked;
