/** What a bill needs beside the counters: who has used which, and events when a quota runs low. */
@NullMarked
package dev.sluice.internal.billing;

import org.jspecify.annotations.NullMarked;
