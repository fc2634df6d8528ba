/** The facts about a request that limits look at, free of any HTTP server. */
@NullMarked
package dev.sluice.internal.request;

import org.jspecify.annotations.NullMarked;
