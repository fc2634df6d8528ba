package dev.sluice.cli.accesslog;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Puts the lines of several logs in the order of time. A line waits until the logs are five minutes past it. */
final class Merge {
    private static final long DISORDER = TimeUnit.MINUTES.toMicros(5);

    /** The most bytes that wait to be sorted. Beyond it, lines go on sooner. */
    private static final long MAX_WAITING = Runtime.getRuntime().maxMemory() / 4;

    /** Of the requests of one instant, those that were refused come last. */
    private static final Comparator<Entry> BY_TIME = (one, other) -> one.time() != other.time()
            ? Long.compare(one.time(), other.time())
            : Boolean.compare(one.passage() == Entry.Passage.REFUSED, other.passage() == Entry.Passage.REFUSED);

    /** A line that is out of order. Its sequence keeps those of one instant as the log has them. */
    private record OutOfOrder(Entry entry, long sequence) implements Comparable<OutOfOrder> {
        @Override
        public int compareTo(OutOfOrder other) {
            int byTime = BY_TIME.compare(entry, other.entry);
            return byTime != 0 ? byTime : Long.compare(sequence, other.sequence);
        }
    }

    private final PriorityQueue<LogFile> files = new PriorityQueue<>(Comparator.comparingLong(LogFile::position));

    /** The lines that came in order, as most do, and need no sorting. */
    private final Deque<Entry> inOrder = new ArrayDeque<>();

    private final PriorityQueue<OutOfOrder> outOfOrder = new PriorityQueue<>();
    private final LogSummary reading;
    private long waitingBytes;
    private long sequence;
    private long clock;

    Merge(List<LogFile> logs, LogSummary reading) {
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
                if (inOrder.isEmpty() || BY_TIME.compare(inOrder.getLast(), entry) <= 0) {
                    inOrder.add(entry);
                } else {
                    outOfOrder.add(new OutOfOrder(entry, sequence++));
                }
            }
            file.advance();
            if (file.next() != null) {
                files.add(file);
            }
        }
        Entry first = isInOrderNext() ? inOrder.poll() : outOfOrder.remove().entry();
        if (first != null) {
            clock = first.time();
            waitingBytes -= first.weight();
        }
        return first;
    }

    private boolean canRelease() {
        Entry first = isInOrderNext() ? inOrder.peek() : outOfOrder.element().entry();
        return first != null && (first.time() + DISORDER < files.element().position() || waitingBytes >= MAX_WAITING);
    }

    private boolean isInOrderNext() {
        return outOfOrder.isEmpty()
                || (!inOrder.isEmpty()
                        && BY_TIME.compare(
                                        inOrder.element(), outOfOrder.element().entry())
                                <= 0);
    }
}
