/** What an operator on call can ask and do. Apart from {@code Traffic}, which hears of decisions, all of it may block. */
@NullMarked
package dev.sluice.internal.admin;

import org.jspecify.annotations.NullMarked;
