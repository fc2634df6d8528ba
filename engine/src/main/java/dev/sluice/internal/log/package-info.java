/** Logging that no flood can fill or block. */
@NullMarked
package dev.sluice.internal.log;

import org.jspecify.annotations.NullMarked;
