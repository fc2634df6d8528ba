/** What an operator on call can ask and do. All of it may block. */
@NullMarked
package dev.sluice.internal.admin;

import org.jspecify.annotations.NullMarked;
