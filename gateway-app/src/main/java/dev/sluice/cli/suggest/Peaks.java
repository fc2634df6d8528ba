package dev.sluice.cli.suggest;

import dev.sluice.cli.accesslog.Entry;
import dev.sluice.internal.algorithm.Division;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Each address's most requests in any second, minute and hour. One that is silent for an hour is forgotten, and counts
 * anew. If the addresses of one hour outgrow their share of the heap, it follows only every second one, by a hash, and so on.
 */
final class Peaks {
    static final List<Integer> WINDOWS = List.of(1, 60, 3600);
    private static final int HOUR = 3600;
    private static final long MAX_BYTES = Runtime.getRuntime().maxMemory() / 3;

    /** The seconds of its last hour in which a client sent anything, with its running total at the end of each. */
    private static final class Client {
        private final int[] peaks = new int[WINDOWS.size()];
        private long[] seconds = new long[2];
        private long[] totalsBefore = new long[2];
        private int size;
        private long total;

        void note(long second) {
            if (size == 0 || lastSecond() != second) {
                makeRoom(second);
                seconds[size] = second;
                totalsBefore[size++] = total;
            }
            total++;
            for (int i = 0; i < peaks.length; i++) {
                peaks[i] = (int) Math.max(peaks[i], total - totalsBefore[firstAfter(second - WINDOWS.get(i))]);
            }
        }

        long bytes() {
            return 240 + 2L * Long.BYTES * seconds.length;
        }

        long lastSecond() {
            return seconds[size - 1];
        }

        private int firstAfter(long second) {
            int found = Arrays.binarySearch(seconds, 0, size, second + 1);
            return found < 0 ? -found - 1 : found;
        }

        private void makeRoom(long now) {
            if (size == seconds.length) {
                int old = firstAfter(now - HOUR);
                size -= old;
                seconds = Arrays.copyOfRange(seconds, old, old + 2 * size + 2);
                totalsBefore = Arrays.copyOfRange(totalsBefore, old, old + 2 * size + 2);
            }
        }
    }

    /**
     * How clients' peaks in one window are spread.
     *
     * @param most that of the busiest
     */
    record Spread(int seconds, long p50, long p90, long p99, long most) {}

    /** The least recently seen first. */
    private final LinkedHashMap<String, Client> active = new LinkedHashMap<>(16, 0.75f, true);

    private final List<TreeMap<Integer, Long>> clientsByPeak =
            Stream.generate(TreeMap<Integer, Long>::new).limit(WINDOWS.size()).toList();
    private long clients;
    private long now;
    private long bytes;

    /** How many addresses each one that is followed stands for. It is a power of two. */
    private int sampling = 1;

    void note(Entry entry) {
        long second = entry.time() / 1_000_000;
        if (second != now) {
            forgetUpTo(second - HOUR);
            now = second;
        }
        String address = entry.address().network();
        if (isFollowed(address)) {
            Client client = active.computeIfAbsent(address, unused -> new Client());
            bytes -= client.size == 0 ? 0 : client.bytes();
            client.note(second);
            bytes += client.bytes();
        }
        if (bytes > MAX_BYTES) {
            sampling *= 2;
            active.keySet().removeIf(other -> !isFollowed(other));
            bytes = active.values().stream().mapToLong(Client::bytes).sum();
        }
    }

    int sampling() {
        return sampling;
    }

    private boolean isFollowed(String address) {
        return sampling == 1 || new SplittableRandom(address.hashCode()).nextInt(Integer.MAX_VALUE) % sampling == 0;
    }

    /** Ends the count. */
    List<Spread> spreads() {
        forgetUpTo(Long.MAX_VALUE);
        return IntStream.range(0, WINDOWS.size())
                .mapToObj(i -> new Spread(
                        WINDOWS.get(i), percentile(i, 50), percentile(i, 90), percentile(i, 99), percentile(i, 100)))
                .toList();
    }

    private long percentile(int window, int percent) {
        long left = Division.up(clients * percent, 100);
        for (Map.Entry<Integer, Long> peak : clientsByPeak.get(window).entrySet()) {
            left -= peak.getValue();
            if (left <= 0) {
                return peak.getKey();
            }
        }
        return 0;
    }

    private void forgetUpTo(long second) {
        for (Iterator<Client> oldest = active.values().iterator(); oldest.hasNext(); oldest.remove()) {
            Client client = oldest.next();
            if (client.lastSecond() > second) {
                return;
            }
            clients += sampling;
            bytes -= client.bytes();
            IntStream.range(0, WINDOWS.size())
                    .forEach(i -> clientsByPeak.get(i).merge(client.peaks[i], (long) sampling, Long::sum));
        }
    }
}
