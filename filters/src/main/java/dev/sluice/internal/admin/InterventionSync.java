package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.store.JsonStore;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import reactor.core.Disposable;
import reactor.core.Disposables;

/**
 * Shares interventions between replicas. Twice a second, each merges its own copy with the store's, and writes back
 * whatever the store lacks. So there is no lock: a write that loses a race, or a store that restarts empty, is made up
 * for in the next round.
 */
public final class InterventionSync implements AutoCloseable {
    public static final int MOST = 1000;
    private static final String NAME = "interventions";
    private static final Duration BETWEEN_ROUNDS = Duration.ofMillis(500);

    /** How long an ended revision is kept, for replicas whose clocks are behind. */
    private static final Duration MARGIN = Duration.ofMinutes(5);

    /**
     * The latest change to one target. Lifting is a revision too, or a replica that has not heard would bring it back.
     *
     * @param version the higher wins
     * @param keepUntil when every revision that this one replaced has ended
     */
    record Revision(Intervention intervention, long version, Instant keepUntil) {
        Revision {
            requireNonNull(intervention);
            requireNonNull(keepUntil);
        }

        Revision or(Revision other) {
            return Comparator.comparing(Revision::version)
                                    .thenComparing(Revision::toString)
                                    .compare(this, other)
                            >= 0
                    ? this
                    : other;
        }
    }

    /** The stored document, whose one member keeps the name that it is stored under. */
    record Revisions(List<Revision> notices) {
        Revisions {
            notices = List.copyOf(notices);
        }
    }

    private final JsonStore documents;
    private final Map<String, Revision> revisions = new HashMap<>();
    private final InstantSource clock;
    private final Disposable.Composite upkeep = Disposables.composite();
    private volatile Interventions current = Interventions.NONE;

    public InterventionSync(KeyValueStore documents, InstantSource clock) {
        this.documents = new JsonStore(documents);
        this.clock = clock;
    }

    /** Blocks for a first round, so that a blocked caller does not get through a replica that has just started. */
    public InterventionSync start(BackgroundScheduler scheduler) {
        share();
        upkeep.add(scheduler.repeat("blocks and overrides", BETWEEN_ROUNDS, this::share));
        return this;
    }

    public Interventions current() {
        return current;
    }

    /**
     * Puts it in force here at once, and shares it. False if the store does not answer; other replicas then get it once
     * that does.
     */
    public boolean post(Intervention intervention) {
        synchronized (this) {
            Revision before = revisions.get(intervention.id());
            long version = Math.max(clock.millis(), before == null ? 0 : before.version() + 1);
            Instant keepUntil = before == null || before.keepUntil().isBefore(intervention.until())
                    ? intervention.until()
                    : before.keepUntil();
            merge(List.of(new Revision(intervention, version, keepUntil)));
        }
        return share();
    }

    public boolean lift(Intervention intervention) {
        return post(intervention.lifted());
    }

    /** One round. False if the store does not answer. */
    public boolean share() {
        try {
            List<Revision> stored = documents
                    .read(NAME, Revisions.class)
                    .map(Revisions::notices)
                    .orElse(List.of());
            List<Revision> merged = merge(stored);
            if (!Set.copyOf(stored).containsAll(merged)) {
                Instant last = merged.stream()
                        .map(Revision::keepUntil)
                        .max(Instant::compareTo)
                        .orElseThrow();
                documents.write(
                        NAME,
                        new Revisions(merged),
                        Duration.between(clock.instant(), last).plus(MARGIN.multipliedBy(2)));
            }
            return true;
        } catch (StoreException e) {
            return false;
        }
    }

    private synchronized List<Revision> merge(List<Revision> others) {
        Map<String, Revision> before = Map.copyOf(revisions);
        others.forEach(other -> revisions.merge(other.intervention().id(), other, Revision::or));
        Instant now = clock.instant();
        revisions
                .values()
                .removeIf(revision -> revision.keepUntil().plus(MARGIN).isBefore(now));
        if (!revisions.equals(before)) {
            current = new Interventions(revisions.values().stream()
                    .map(Revision::intervention)
                    .filter(one -> one.holdsAt(now))
                    .toList());
        }
        return List.copyOf(revisions.values());
    }

    @Override
    public void close() {
        upkeep.dispose();
    }
}
