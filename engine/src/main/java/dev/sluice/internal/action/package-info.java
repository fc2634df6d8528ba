/** Work that is not an HTTP request: acquiring its charges, and settling them later on any replica. */
@NullMarked
package dev.sluice.internal.action;

import org.jspecify.annotations.NullMarked;
