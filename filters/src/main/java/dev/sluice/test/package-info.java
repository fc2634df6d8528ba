/** What a host app's tests need. */
@NullMarked
package dev.sluice.test;

import org.jspecify.annotations.NullMarked;
