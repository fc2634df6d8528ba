package dev.sluice.cli.replay;

import dev.sluice.cli.Chart;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.LongStream;

/** Requests and refusals over time, in ever longer steps so that there are never many. */
final class Timeline {
    private static final int MAX_STEPS = 240;

    /**
     * By how much the chart's step grows. Each step is a whole number of the one before: 1 s, 5 s, 30 s, 1 min, 5 min,
     * 30 min, 1 h, 6 h, a day, and then double.
     */
    private static final List<Integer> GROWTH = List.of(5, 6, 2, 5, 6, 2, 6, 4);

    private TreeMap<Long, long[]> counts = new TreeMap<>();
    private long stepSeconds = 1;
    private int growths;

    void note(long time, boolean refused) {
        long second = time / 1_000_000;
        while (!counts.isEmpty() && second / stepSeconds - counts.firstKey() >= MAX_STEPS) {
            coarsen(growths < GROWTH.size() ? GROWTH.get(growths++) : 2);
        }
        long[] step = counts.computeIfAbsent(second / stepSeconds, unused -> new long[2]);
        step[0]++;
        step[1] += refused ? 1 : 0;
    }

    Chart chart() {
        IntFunction<List<Long>> series = which -> LongStream.rangeClosed(counts.firstKey(), counts.lastKey())
                .mapToObj(step -> counts.getOrDefault(step, new long[2])[which])
                .toList();
        return new Chart(
                "Requests",
                "Refusals",
                Instant.ofEpochSecond(counts.firstKey() * stepSeconds),
                Duration.ofSeconds(stepSeconds),
                series.apply(0),
                series.apply(1));
    }

    private void coarsen(int times) {
        TreeMap<Long, long[]> fewer = new TreeMap<>();
        counts.forEach((step, own) ->
                fewer.merge(step / times, own, (one, other) -> new long[] {one[0] + other[0], one[1] + other[1]}));
        counts = fewer;
        stepSeconds *= times;
    }
}
