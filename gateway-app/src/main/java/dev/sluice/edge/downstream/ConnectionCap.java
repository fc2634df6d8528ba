package dev.sluice.edge.downstream;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A cap on how many of something are open. Any one owner may use all of it. A newcomer is always let in, and room is made
 * at the cost of whoever has the most, so a flood pushes out only its own.
 */
final class ConnectionCap {

    /** Something that is open. It is asked from any thread. */
    interface Member {
        String owner();

        /** Whether it is doing its work, rather than waiting. Those go last. */
        boolean isBusy();

        /** When it began, by {@link System#nanoTime}. Of those that wait, the one that has waited longest goes first. */
        long since();

        void evict();
    }

    private record Candidate(Member member, boolean busy, long since) {}

    private record Ranked(Candidate candidate, int ownersCount) {}

    private static final Comparator<Candidate> FIRST_TO_GO =
            Comparator.comparing(Candidate::busy).thenComparingLong(Candidate::since);

    private final int most;
    private final Runnable evicted;
    private final Set<Member> members = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean makingRoom = new AtomicBoolean();

    ConnectionCap(int most, Runnable evicted) {
        this.most = most;
        this.evicted = evicted;
    }

    void add(Member member) {
        members.add(member);
        if (members.size() > most && !makingRoom.getAndSet(true)) {
            try {
                makeRoom();
            } finally {
                makingRoom.set(false);
            }
        }
    }

    void remove(Member member) {
        members.remove(member);
    }

    void report(String name, MeterRegistry meters) {
        Gauge.builder(name, members, Set::size).register(meters);
        Gauge.builder(name + ".max", () -> most).register(meters);
    }

    /** Evicts members. It has to look at every one, so it frees a fiftieth at once. */
    private void makeRoom() {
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
        for (Ranked next : ranked.subList(0, Math.max(0, ranked.size() - most + most / 50))) {
            if (members.remove(next.candidate().member())) {
                evicted.run();
                next.candidate().member().evict();
            }
        }
    }
}
