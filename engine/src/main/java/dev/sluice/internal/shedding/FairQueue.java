package dev.sluice.internal.shedding;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.Consumer;

/** The requests that wait for an upstream. The highest priority goes first, and within it who has had least of its time. */
final class FairQueue {

    private static final double HALF_LIFE = 5_000_000;
    private static final long DECAY_INTERVAL = 1_000_000;
    private static final int MIN_BURST = 8;
    private static final double MIN_COST = 1000;
    private static final int MAX_FLOWS = 10_000;

    /** One party's requests, and what it has had lately. */
    static final class Flow {
        private final int rank;
        private final Deque<Slot> waiting = new ArrayDeque<>(2);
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

    /** Those that were used longest ago come first. */
    private final Map<FairnessKey, Flow> flows = new LinkedHashMap<>(16, 0.75f, true);

    /** The flows that have a request waiting. Among equals the latest goes first, as its client has most time left. */
    private final NavigableSet<Flow> line = new TreeSet<>(Comparator.<Flow>comparingInt(flow -> flow.rank)
            .thenComparingDouble(Flow::share)
            .thenComparingLong(flow -> flow.tieBreaker));

    private long tieBreakers;
    private long decayedAt;
    private int size;
    private int backloggedInFlight;

    int size() {
        return size;
    }

    int backloggedInFlight() {
        return backloggedInFlight;
    }

    void add(Slot slot, FairnessKey key, double usualCost) {
        decay(slot.since);
        Flow flow = flows.computeIfAbsent(key, unused -> new Flow(key.rank(), Math.max(usualCost, MIN_COST)));
        if (flows.size() > MAX_FLOWS) {
            flows.remove(flows.keySet().iterator().next());
        }
        slot.flow = flow;
        flow.waiting.addLast(slot);
        size++;
        if (flow.waiting.size() == 1) {
            flow.tieBreaker = --tieBreakers;
            line.add(flow);
        }
    }

    /** Whether this is its party's only waiting request, behind a burst of others'. */
    boolean isBystander(Slot slot) {
        return size > MIN_BURST && requireNonNull(slot.flow).waiting.size() == 1;
    }

    Standing standingOfNext() {
        return standingOf(line.first());
    }

    /** Who goes next. Of a backlog it is the newest request, since the oldest would each have waited as long as they may. */
    Slot next() {
        Flow flow = line.first();
        return flow.isBacklogged ? flow.waiting.getLast() : flow.waiting.getFirst();
    }

    /** Who has the least claim to go on. */
    Slot last() {
        return line.last().waiting.getFirst();
    }

    void removeToSend(Slot slot) {
        slot.isBacklogged = standingOf(requireNonNull(slot.flow)) == Standing.BACKLOGGED;
        remove(slot, flow -> {
            flow.inFlight++;
            backloggedInFlight += slot.isBacklogged ? 1 : 0;
        });
    }

    void removeToShed(Slot slot) {
        remove(slot, flow -> flow.isBacklogged = true);
    }

    void remove(Slot slot) {
        remove(slot, flow -> {});
    }

    /** Charges its party for a request that was sent and has ended. */
    void charge(Slot slot, long time) {
        if (slot.flow != null) {
            backloggedInFlight -= slot.isBacklogged ? 1 : 0;
            change(slot.flow, flow -> {
                flow.inFlight--;
                flow.used += time;
                flow.costOfOne += (time - flow.costOfOne) / 4;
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

    private void remove(Slot slot, Consumer<Flow> note) {
        size--;
        change(requireNonNull(slot.flow), flow -> {
            note.accept(flow);
            if (slot.equals(flow.waiting.getLast())) {
                flow.waiting.removeLast();
            } else {
                flow.waiting.remove(slot);
            }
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
            double kept = Math.pow(0.5, (now - decayedAt) / HALF_LIFE);
            decayedAt = now;
            flows.values().forEach(each -> change(each, flow -> flow.used *= kept));
        }
    }
}
