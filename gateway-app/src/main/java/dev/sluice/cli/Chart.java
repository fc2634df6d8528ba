package dev.sluice.cli;

import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Counts for stretches of time of one length.
 *
 * @param parts each no more than its whole
 */
public record Chart(
        String wholeLabel, String partLabel, Instant start, Duration step, List<Long> wholes, List<Long> parts) {}
