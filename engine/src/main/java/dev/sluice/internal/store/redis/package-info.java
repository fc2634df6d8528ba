/** The Redis store: one Lua script, called once for a whole batch of requests. */
@NullMarked
package dev.sluice.internal.store.redis;

import org.jspecify.annotations.NullMarked;
