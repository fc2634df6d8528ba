/** Drafts a policy from real traffic. */
@NullMarked
package dev.sluice.suggest;

import org.jspecify.annotations.NullMarked;
