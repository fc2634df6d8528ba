package dev.sluice.autoconfigure;

import dev.sluice.internal.buffer.CacheBudget;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.MeterRegistry;

/** What nearly every part of Sluice is built with. */
record Infrastructure(
        SluiceProperties properties,
        TimeSource clock,
        BackgroundScheduler scheduler,
        CacheBudget caches,
        CountedLog log,
        MeterRegistry meters) {}
