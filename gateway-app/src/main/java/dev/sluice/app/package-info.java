/** The runnable gateway and its command line. */
@NullMarked
package dev.sluice.app;

import org.jspecify.annotations.NullMarked;
