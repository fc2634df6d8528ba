/** Verifies JWTs. */
@NullMarked
package dev.sluice.internal.jwt;

import org.jspecify.annotations.NullMarked;
