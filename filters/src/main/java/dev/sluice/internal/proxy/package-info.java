/** Calling other servers: the repair to Gateway's HTTP client, and the URLs of services. */
@NullMarked
package dev.sluice.internal.proxy;

import org.jspecify.annotations.NullMarked;
