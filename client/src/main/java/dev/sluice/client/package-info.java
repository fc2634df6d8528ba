/**
 * A WebClient filter that keeps within an API's rate limits. It needs nothing of the gateway, and works with any API
 * that sends the usual headers.
 */
@NullMarked
package dev.sluice.client;

import org.jspecify.annotations.NullMarked;
