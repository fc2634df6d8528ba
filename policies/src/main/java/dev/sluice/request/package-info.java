/** Who is calling, as a host app names it. */
@NullMarked
package dev.sluice.request;

import org.jspecify.annotations.NullMarked;
