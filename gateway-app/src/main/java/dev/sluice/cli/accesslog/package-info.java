/** Reads access logs, in any of the usual formats, as one stream of requests in the order of time. */
@NullMarked
package dev.sluice.cli.accesslog;

import org.jspecify.annotations.NullMarked;
