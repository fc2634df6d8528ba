/** The policy model: an immutable snapshot of limits, plans, tenants and keys. */
@NullMarked
package dev.sluice.internal.policy;

import org.jspecify.annotations.NullMarked;
