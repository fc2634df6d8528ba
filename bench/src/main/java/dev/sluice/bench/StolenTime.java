package dev.sluice.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The CPU time that a virtual machine's host gives to its other guests, which can halve a run's throughput. */
final class StolenTime {
    private static final Path STAT = Path.of("/proc/stat");
    private static final int STEAL_COLUMN = 7;
    private static final double TOLERATED = 0.03;
    private static final int MAX_ATTEMPTS = 60;

    private StolenTime() {}

    /** Measures again while the host takes a noticeable share of the time, whatever the result. */
    static Measurement avoiding(Callable<Measurement> run) throws Exception {
        for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
            long[] before = ticks();
            Measurement measurement = run.call();
            long[] after = ticks();
            double stolen = (double) (after[STEAL_COLUMN] - before[STEAL_COLUMN])
                    / (LongStream.of(after).sum() - LongStream.of(before).sum());
            if (stolen <= TOLERATED) {
                return measurement;
            }
            System.err.printf(Locale.ROOT, "The host took %.0f%% of that lap; running it again%n", 100 * stolen);
        }
        throw new IllegalStateException("This machine's host is too busy to measure anything");
    }

    private static long[] ticks() throws IOException {
        return Stream.of(Files.readAllLines(STAT).get(0).split(" +"))
                .skip(1)
                .limit(STEAL_COLUMN + 1)
                .mapToLong(Long::parseLong)
                .toArray();
    }
}
