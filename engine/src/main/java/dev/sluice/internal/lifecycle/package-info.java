/** Owns each request from its head to its end. An adapter reports what happens, and carries out what is decided. */
@NullMarked
package dev.sluice.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
