/** Events, and their way to the log and through the store's outbox to a webhook. */
@NullMarked
package dev.sluice.internal.events;

import org.jspecify.annotations.NullMarked;
