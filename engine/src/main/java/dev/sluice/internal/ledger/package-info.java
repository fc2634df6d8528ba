/** What a monthly counter's ledger says of its bill, and the changes that report, close and restore it. All of it is pure. */
@NullMarked
package dev.sluice.internal.ledger;

import org.jspecify.annotations.NullMarked;
