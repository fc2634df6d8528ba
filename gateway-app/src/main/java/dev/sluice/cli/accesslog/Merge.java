package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Puts the lines of several logs in the order of time. A line waits until the logs are five minutes past it. */
final class Merge {
    private static final long DISORDER = TimeUnit.MINUTES.toMicros(5);

    /** The most bytes that wait to be sorted. Beyond it, lines go on sooner. */
    private static final long MOST_WAITING = Runtime.getRuntime().maxMemory() / 4;

    private record Waiting(long time, long rank, Entry entry) implements Comparable<Waiting> {
        @Override
        public int compareTo(Waiting other) {
            return time != other.time ? Long.compare(time, other.time) : Long.compare(rank, other.rank);
        }
    }

    private final PriorityQueue<LogFile> files = new PriorityQueue<>(Comparator.comparingLong(LogFile::position));

    /** The lines that came in order, as most do, and need no sorting. */
    private final Deque<Waiting> inOrder = new ArrayDeque<>();

    private final PriorityQueue<Waiting> outOfOrder = new PriorityQueue<>();
    private final Reading reading;
    private long waitingBytes;
    private long sequence;
    private long clock;

    Merge(List<LogFile> logs, Reading reading) {
        logs.stream().filter(file -> file.next() != null).forEach(files::add);
        this.reading = reading;
    }

    /** The next ones, of about so many bytes; none at the end. */
    List<Entry> next(int bytes) {
        List<Entry> batch = new ArrayList<>();
        Entry entry;
        for (int taken = 0; taken < bytes && (entry = next()) != null; taken += entry.weight()) {
            batch.add(entry);
        }
        return batch;
    }

    private @Nullable Entry next() {
        while (!files.isEmpty() && !canRelease()) {
            LogFile file = files.remove();
            Entry entry = requireNonNull(file.next());
            if (entry.time() < clock) {
                reading.late().add(file.origin());
            } else {
                reading.note(entry, file::origin);
                waitingBytes += entry.weight();
                Waiting waiting = new Waiting(
                        entry.time(), sequence++ + (entry.passage() == Entry.Passage.REFUSED ? 1L << 62 : 0), entry);
                (inOrder.isEmpty() || inOrder.getLast().compareTo(waiting) < 0 ? inOrder : outOfOrder).add(waiting);
            }
            file.advance();
            if (file.next() != null) {
                files.add(file);
            }
        }
        Waiting first = earliest().poll();
        if (first == null) {
            return null;
        }
        clock = first.time();
        waitingBytes -= first.entry().weight();
        return first.entry();
    }

    private boolean canRelease() {
        Waiting first = earliest().peek();
        return first != null && (first.time() + DISORDER < files.element().position() || waitingBytes >= MOST_WAITING);
    }

    private Queue<Waiting> earliest() {
        return outOfOrder.isEmpty() || (!inOrder.isEmpty() && inOrder.element().compareTo(outOfOrder.element()) < 0)
                ? inOrder
                : outOfOrder;
    }
}
