/** Keeps the policy current: watches a directory or ConfigMaps, and hands last good versions on through the store. */
@NullMarked
package dev.sluice.internal.reload;

import org.jspecify.annotations.NullMarked;
