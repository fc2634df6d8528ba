/** The filters, for routes in YAML and in the Java DSL. */
@NullMarked
package dev.sluice.filter;

import org.jspecify.annotations.NullMarked;
