package dev.sluice.edge.downstream;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The open connections, and the cap on their number. Any one owner may use all of the cap. A newcomer is let in, and idle
 * connections of whoever has the most are then closed, so a flood pushes out only its own.
 */
final class ConnectionCap<M extends ConnectionCap.Member> {

    /** An open connection. It is asked from any thread. */
    interface Member {
        String owner();

        boolean isBusy();

        /** When it last became idle, by {@link System#nanoTime}. */
        long since();

        /** Closes the connection, unless it has become busy. */
        void evict();
    }

    private record Candidate(Member member, boolean busy, long since) {}

    private record Ranked(Candidate candidate, int ownersCount) {}

    private static final Comparator<Candidate> FIRST_TO_GO =
            Comparator.comparing(Candidate::busy).thenComparingLong(Candidate::since);

    /** The fewest connections that may be open beyond the cap while others are being closed. */
    private static final int MIN_HEADROOM = 128;

    private final int max;
    private final Executor sweeper;
    private final Set<M> members = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean sweepIsDue = new AtomicBoolean();

    /** Takes a thread other than an event loop, since a sweep sorts all connections. */
    ConnectionCap(int max, Executor sweeper) {
        this.max = max;
        this.sweeper = sweeper;
    }

    /** False if the connection has to be closed, because newcomers arrive faster than others can be closed. */
    boolean add(M member) {
        members.add(member);
        int open = members.size();
        if (open > max && !sweepIsDue.getAndSet(true)) {
            sweeper.execute(this::sweep);
        }
        return open - max <= Math.max(max / 8, MIN_HEADROOM);
    }

    void remove(M member) {
        members.remove(member);
    }

    Collection<M> members() {
        return Collections.unmodifiableSet(members);
    }

    int max() {
        return max;
    }

    /** Evicts members. It has to look at every one, so it frees a fiftieth at once. */
    private void sweep() {
        sweepIsDue.set(false);
        if (members.size() <= max) {
            return;
        }
        Map<String, List<Candidate>> byOwner = new HashMap<>();
        members.forEach(member -> byOwner.computeIfAbsent(member.owner(), unused -> new ArrayList<>())
                .add(new Candidate(member, member.isBusy(), member.since())));
        List<Ranked> ranked = new ArrayList<>();
        for (List<Candidate> own : byOwner.values()) {
            own.sort(FIRST_TO_GO);
            for (int i = 0; i < own.size(); i++) {
                ranked.add(new Ranked(own.get(i), own.size() - i));
            }
        }
        ranked.sort(
                Comparator.comparingInt(Ranked::ownersCount).reversed().thenComparing(Ranked::candidate, FIRST_TO_GO));
        ranked.stream()
                .map(Ranked::candidate)
                .filter(candidate -> !candidate.busy())
                .limit(Math.max(0, ranked.size() - max + max / 50))
                .forEach(candidate -> candidate.member().evict());
    }
}
