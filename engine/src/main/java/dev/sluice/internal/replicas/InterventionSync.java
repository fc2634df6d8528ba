package dev.sluice.internal.replicas;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Interventions;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.store.JsonStore;
import dev.sluice.internal.store.KeyValueStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Shares interventions between replicas. Twice a second, each merges its own copy with the store's, and writes back
 * whatever the store lacks. So there is no lock: a write that loses a race, or a store that restarts empty, is made up
 * for in the next round.
 *
 * <p>Beside the document the store has a digest of it, so that a round in which nothing has changed reads only that.
 */
public final class InterventionSync {

    private static final String NAME = "interventions";
    private static final String DIGEST = "interventions-digest";
    private static final int MAX_ENDED = 50;

    /** How often the document is read all the same, in case it has changed or gone without its digest. */
    private static final Duration FULL_READ_INTERVAL = Duration.ofSeconds(30);

    private static final Duration ROUND_INTERVAL = Duration.ofMillis(500);

    private static final Duration SILENT_AFTER = Duration.ofMillis(1500);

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

    /**
     * The stored document, whose members keep the names that they are stored under.
     *
     * @param forgotten the latest version among the ended revisions that were dropped to keep it small. A revision that
     *     is no later, and is not in the document, has been lifted
     */
    record Revisions(List<Revision> notices, @Nullable Long forgotten) {

        static final Revisions NONE = new Revisions(List.of(), null);

        Revisions {
            notices = List.copyOf(notices);
        }

        long forgottenUpTo() {
            return requireNonNullElse(forgotten, 0L);
        }

        String digest() {
            return notices.isEmpty()
                    ? ""
                    : Digests.of(Stream.concat(
                                    notices.stream().map(Revision::toString).sorted(), Stream.of("" + forgottenUpTo()))
                            .toList());
        }
    }

    /** What the store was last known to hold, and when that was read. */
    private record Stored(Revisions document, String digest, long readNanos) {}

    private final JsonStore documents;
    private final Map<String, Revision> revisions = new HashMap<>();
    private final InstantSource clock;

    /** The revisions that were made here, and have not reached the store. */
    private final Set<Revision> unshared = new HashSet<>();

    /** What was lifted here a moment ago, and can be put back. */
    private final Cache<String, Intervention> lifted = Caffeine.newBuilder()
            .maximumSize(Interventions.MAX_OF_A_KIND)
            .expireAfterWrite(Duration.ofMinutes(1))
            .build();

    private long forgotten;

    /** When the oldest round began that the store has neither answered nor refused; null if there is none. */
    private volatile @Nullable Long unansweredSince;

    private volatile Stored stored = new Stored(Revisions.NONE, "", System.nanoTime() - FULL_READ_INTERVAL.toNanos());
    private volatile Interventions current = Interventions.NONE;

    public InterventionSync(KeyValueStore documents, InstantSource clock) {
        this.documents = new JsonStore(documents);
        this.clock = clock;
    }

    /** Blocks for a first round, so that a blocked caller does not get through a replica that has just started. */
    public InterventionSync start(BackgroundScheduler scheduler) {
        round();
        scheduler.repeat("blocks and overrides", ROUND_INTERVAL, this::round);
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
            long version = Math.max(clock.millis(), 1 + Math.max(forgotten, before == null ? 0 : before.version()));
            Instant keepUntil = before == null || before.keepUntil().isBefore(intervention.until())
                    ? intervention.until()
                    : before.keepUntil();
            Revision revision = new Revision(intervention, version, keepUntil);
            unshared.add(revision);
            merge(new Revisions(List.of(revision), null));
        }
        return share();
    }

    public boolean lift(Intervention intervention) {
        lifted.put(intervention.id(), intervention);
        return post(intervention.lifted());
    }

    public @Nullable Intervention latelyLifted(String id) {
        return lifted.getIfPresent(id);
    }

    /** Whether the store has left these rounds without an answer. A command then does not wait for it, as each of its calls would. */
    public boolean isStoreSilent() {
        Long since = unansweredSince;
        return since != null && System.nanoTime() - since > SILENT_AFTER.toNanos();
    }

    /** A round for a command. False if the store does not answer. */
    public boolean share() {
        return !isStoreSilent() && round();
    }

    private boolean round() {
        long start = System.nanoTime();
        unansweredSince = requireNonNullElse(unansweredSince, start);
        try {
            String digest = documents.read(DIGEST, String.class).orElse("");
            Stored known = stored;
            if (!digest.equals(known.digest())
                    || System.nanoTime() - known.readNanos() >= FULL_READ_INTERVAL.toNanos()) {
                Revisions read = documents.read(NAME, Revisions.class).orElse(Revisions.NONE);
                known = new Stored(read, read.digest(), System.nanoTime());
            }
            Revisions merged = merge(known.document());
            if (!merged.notices().isEmpty()
                    && (!Set.copyOf(known.document().notices()).containsAll(merged.notices())
                            || merged.forgottenUpTo() > known.document().forgottenUpTo())) {
                documents.write(NAME, merged, lifetimeOf(merged));
                known = new Stored(merged, merged.digest(), known.readNanos());
            }
            if (!digest.equals(known.digest())) {
                documents.write(DIGEST, known.digest(), lifetimeOf(merged));
            }
            stored = known;
            synchronized (this) {
                merged.notices().forEach(unshared::remove);
            }
            unansweredSince = null;
            return true;
        } catch (StoreException e) {
            // A store that refuses at once holds nobody up.
            if (System.nanoTime() - start < SILENT_AFTER.toNanos()) {
                unansweredSince = null;
            }
            return false;
        }
    }

    private Duration lifetimeOf(Revisions document) {
        Instant now = clock.instant();
        Instant last = document.notices().stream()
                .map(Revision::keepUntil)
                .reduce(now, (one, other) -> one.isAfter(other) ? one : other);
        return Duration.between(now, last).plus(MARGIN.multipliedBy(2));
    }

    private synchronized Revisions merge(Revisions others) {
        Map<String, Revision> before = Map.copyOf(revisions);
        Instant now = clock.instant();
        revisions.values().removeIf(own -> own.version() <= others.forgottenUpTo() && !unshared.contains(own));
        others.notices().stream()
                // An older document, as from a snapshot, still has what was lifted and forgotten since.
                .filter(other -> other.version() > forgotten
                        || others.forgottenUpTo() >= forgotten
                        || before.containsKey(other.intervention().id()))
                .forEach(other -> revisions.merge(other.intervention().id(), other, Revision::or));
        revisions
                .values()
                .removeIf(revision -> revision.keepUntil().plus(MARGIN).isBefore(now));
        forgotten = Math.max(forgotten, others.forgottenUpTo());
        revisions.values().stream()
                .filter(revision -> !revision.intervention().holdsAt(now) && !unshared.contains(revision))
                .sorted(Comparator.comparing(Revision::version).reversed())
                .skip(MAX_ENDED)
                .toList()
                .forEach(ended -> {
                    revisions.remove(ended.intervention().id());
                    forgotten = Math.max(forgotten, ended.version());
                });
        unshared.removeIf(own -> !own.equals(revisions.get(own.intervention().id())));
        if (!revisions.equals(before)) {
            current = new Interventions(revisions.values().stream()
                    .map(Revision::intervention)
                    .filter(one -> one.until().isAfter(Instant.EPOCH))
                    .toList());
        }
        return new Revisions(List.copyOf(revisions.values()), forgotten);
    }
}
