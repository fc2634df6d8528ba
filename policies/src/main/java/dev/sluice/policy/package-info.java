/** The policy model: an immutable snapshot of limits, plans, tenants and keys. */
@NullMarked
package dev.sluice.policy;

import org.jspecify.annotations.NullMarked;
