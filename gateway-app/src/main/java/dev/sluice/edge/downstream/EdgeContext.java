package dev.sluice.edge.downstream;

import dev.sluice.edge.forwardauth.ForwardAuthCalls;
import dev.sluice.internal.identity.ExchangeBuffers;
import dev.sluice.internal.overload.CountedLog;
import dev.sluice.internal.overload.EdgeSettings;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What all clients' connections share: their timeouts, their caps, and the log of those that overstep them. */
record EdgeContext(
        EdgeSettings settings,
        Duration idleTimeout,
        long maxLineLength,
        long maxHeaderSize,
        ConnectionCap connections,
        ConnectionCap requests,
        ExchangeBuffers buffers,
        CountedLog log,
        @Nullable ForwardAuthCalls forwardAuth) {}
