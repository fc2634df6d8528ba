/** Drafts a policy from real traffic. */
@NullMarked
package dev.sluice.cli.suggest;

import org.jspecify.annotations.NullMarked;
