/** What an upstream is told, and the repair to Gateway's HTTP client. */
@NullMarked
package dev.sluice.internal.upstream;

import org.jspecify.annotations.NullMarked;
