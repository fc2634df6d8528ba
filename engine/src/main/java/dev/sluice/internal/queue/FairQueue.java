package dev.sluice.internal.queue;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Requests that wait. The highest priority goes first, and within it the party that has had least. It is not thread-safe. */
public final class FairQueue<E extends FairQueue.Entry> {
    private static final long DECAY_INTERVAL = 1_000_000;
    private static final int MIN_BURST = 8;
    private static final int MAX_FLOWS = 10_000;

    /** What a queue keeps of a request. */
    public abstract static class Entry {
        /** Null if it did not queue, in which case nobody is charged for it. */
        private @Nullable Flow flow;

        private final long number;
        private double cost;
        private boolean isBacklogged;

        /** Takes a number that no other request has, and that is higher for a later one. */
        protected Entry(long number) {
            this.number = number;
        }

        /** Whether its party was asking for more than it got when it was sent. */
        public final boolean isBacklogged() {
            return isBacklogged;
        }
    }

    /** One party's requests, and what it has had lately. */
    private static final class Flow {
        private final int rank;
        private final NavigableSet<Entry> waiting = new TreeSet<>(Comparator.comparingLong(entry -> entry.number));
        private double waitingCost;
        private long tieBreaker;
        private double used;
        private double costOfOne;
        private int inFlight;

        /** Whether one of its requests has been shed since it last had none waiting. */
        private boolean isBacklogged;

        private Flow(int rank, double costOfOne) {
            this.rank = rank;
            this.costOfOne = costOfOne;
        }

        private double share() {
            return used + inFlight * costOfOne;
        }
    }

    private final double halfLife;
    private final boolean isLatestFirst;

    /** Those that were used longest ago come first. */
    private final Map<FairnessKey, Flow> flows = new LinkedHashMap<>(2, 0.75f, true);

    /** The flows that have a request waiting. */
    private final NavigableSet<Flow> line = new TreeSet<>(Comparator.<Flow>comparingInt(flow -> flow.rank)
            .thenComparingDouble(Flow::share)
            .thenComparingLong(flow -> flow.tieBreaker));

    private long decayedAt;
    private int size;
    private int backloggedInFlight;

    /**
     * Makes an empty queue.
     *
     * @param halfLife after how many microseconds half of what a party has had is forgotten
     * @param isLatestFirst whether the latest of parties that have had the same goes first, or the earliest
     */
    public FairQueue(long halfLife, boolean isLatestFirst) {
        this.halfLife = (double) halfLife;
        this.isLatestFirst = isLatestFirst;
    }

    public int size() {
        return size;
    }

    public int backloggedInFlight() {
        return backloggedInFlight;
    }

    /** Adds a request, with what it is expected to cost. */
    public void add(E request, FairnessKey key, double cost, long now) {
        decay(now);
        Entry entry = request;
        entry.flow = flows.computeIfAbsent(key, unused -> new Flow(key.rank(), cost));

        entry.cost = cost;
        if (flows.size() > MAX_FLOWS) {
            flows.remove(flows.keySet().iterator().next());
        }
        insert(entry, flow -> {});
    }

    /** Returns a request that could not be sent after all to its place. */
    public void putBack(E request) {
        insert(request, flow -> flow.inFlight--);
    }

    /** Whether this is its party's only waiting request, behind a burst of others'. */
    public boolean isBystander(E request) {
        return size > MIN_BURST && flowOf(request).waiting.size() == 1;
    }

    /** The expected cost of all that a request's party has waiting. */
    public double costWaitingWith(E request) {
        return flowOf(request).waitingCost;
    }

    public Standing standingOfNext() {
        return standingOf(line.first());
    }

    /** Who goes next. Of a backlog it is the newest request, since the oldest would each have waited as long as they may. */
    public E next() {
        Flow flow = line.first();
        return own(flow.isBacklogged ? flow.waiting.last() : flow.waiting.first());
    }

    /** Who has the least claim to go on. It is the request that its party would send last. */
    public E last() {
        NavigableSet<Entry> waiting = line.last().waiting;
        return own(isLatestFirst ? waiting.first() : waiting.last());
    }

    public void removeToSend(E request) {
        Entry entry = request;
        entry.isBacklogged = standingOf(flowOf(entry)) == Standing.BACKLOGGED;
        remove(entry, flow -> {
            flow.inFlight++;
            backloggedInFlight += entry.isBacklogged ? 1 : 0;
        });
    }

    public void removeToShed(E request) {
        remove(request, flow -> flow.isBacklogged = true);
    }

    public void remove(E request) {
        remove(request, flow -> {});
    }

    /** Charges its party for a request that was sent and has ended. */
    public void charge(E request, long cost) {
        Entry entry = request;
        if (entry.flow != null) {
            backloggedInFlight -= entry.isBacklogged ? 1 : 0;
            change(entry.flow, flow -> {
                flow.inFlight--;
                flow.used += cost;
                flow.costOfOne += (cost - flow.costOfOne) / 4;
            });
        }
    }

    private Standing standingOf(Flow flow) {
        Flow last = line.last();
        if (last.isBacklogged && (flow.rank < last.rank || flow.share() < last.share() / 2)) {
            return Standing.FAVOURED;
        }
        return flow.isBacklogged ? Standing.BACKLOGGED : Standing.ORDINARY;
    }

    private void insert(Entry entry, Consumer<Flow> note) {
        size++;
        change(flowOf(entry), flow -> {
            note.accept(flow);
            if (flow.waiting.isEmpty()) {
                flow.tieBreaker = isLatestFirst ? -entry.number : entry.number;
            }
            flow.waiting.add(entry);
            flow.waitingCost += entry.cost;
        });
    }

    private void remove(Entry entry, Consumer<Flow> note) {
        size--;
        change(flowOf(entry), flow -> {
            note.accept(flow);
            flow.waiting.remove(entry);
            flow.waitingCost -= entry.cost;
            flow.isBacklogged &= !flow.waiting.isEmpty();
        });
    }

    /** Changes a flow, and with that its place in the line. */
    private void change(Flow flow, Consumer<Flow> change) {
        if (!flow.waiting.isEmpty()) {
            line.remove(flow);
        }
        change.accept(flow);
        if (!flow.waiting.isEmpty()) {
            line.add(flow);
        }
    }

    private void decay(long now) {
        if (now - decayedAt >= DECAY_INTERVAL) {
            double kept = Math.pow(0.5, (now - decayedAt) / halfLife);
            decayedAt = now;
            flows.values().forEach(each -> change(each, flow -> flow.used *= kept));
        }
    }

    private static Flow flowOf(Entry entry) {
        return requireNonNull(entry.flow);
    }

    @SuppressWarnings("unchecked") // Only those of its own type are added.
    private E own(Entry entry) {
        return (E) entry;
    }
}
