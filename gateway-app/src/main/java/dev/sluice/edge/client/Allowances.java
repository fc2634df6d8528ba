package dev.sluice.edge.client;

import dev.sluice.edge.forwardauth.ForwardAuthCalls;
import dev.sluice.internal.identity.ExchangeBuffers;
import dev.sluice.internal.overload.CountedLog;
import dev.sluice.internal.overload.EdgeSettings;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What all clients' connections share: their timeouts, their caps, and the log of those that overstep them. */
record Allowances(
        EdgeSettings settings,
        Duration idleTimeout,
        long longestLine,
        long largestHeader,
        FairLimit connections,
        FairLimit requests,
        ExchangeBuffers buffers,
        CountedLog log,
        @Nullable ForwardAuthCalls forwardAuth) {}
