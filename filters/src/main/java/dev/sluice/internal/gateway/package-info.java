/** The adapter between Gateway's filters and a request's lifecycle. */
@NullMarked
package dev.sluice.internal.gateway;

import org.jspecify.annotations.NullMarked;
