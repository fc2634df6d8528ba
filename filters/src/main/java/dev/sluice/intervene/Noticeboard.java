package dev.sluice.intervene;

import static java.util.Objects.requireNonNull;

import dev.sluice.store.Background;
import dev.sluice.store.Documents;
import dev.sluice.store.JsonDocuments;
import dev.sluice.store.StoreException;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Shares interventions between replicas. Twice a second, each merges its own copy with the store's, and writes back
 * whatever the store lacks. So there is no lock: a write that loses a race, or a store that restarts empty, is made up
 * for in the next round.
 */
public final class Noticeboard implements AutoCloseable {
    public static final int MOST = 1000;
    private static final String NAME = "interventions";
    private static final Duration BETWEEN_ROUNDS = Duration.ofMillis(500);

    /** For replicas whose clocks are behind. */
    private static final Duration MARGIN = Duration.ofMinutes(5);

    /**
     * The latest word on one target. A lifted one is a notice too, or a replica that has not heard would bring it back.
     *
     * @param version the higher wins
     * @param keepUntil when every notice that this one replaced has ended
     */
    record Notice(Intervention intervention, long version, Instant keepUntil) {
        Notice {
            requireNonNull(intervention);
            requireNonNull(keepUntil);
        }

        Notice or(Notice other) {
            return Comparator.comparing(Notice::version)
                                    .thenComparing(Notice::toString)
                                    .compare(this, other)
                            >= 0
                    ? this
                    : other;
        }
    }

    record Board(List<Notice> notices) {
        Board {
            notices = List.copyOf(notices);
        }
    }

    private final JsonDocuments documents;
    private final Map<String, Notice> notices = new HashMap<>();
    private final Background thread;
    private volatile Interventions current = Interventions.NONE;

    /** Blocks for a first round, so that a blocked caller does not get through a replica that has just started. */
    public Noticeboard(Documents documents) {
        this.documents = new JsonDocuments(documents);
        share();
        this.thread = new Background("sluice-interventions", () -> {}, () -> {
            Thread.sleep(BETWEEN_ROUNDS.toMillis());
            share();
        });
    }

    public Interventions current() {
        return current;
    }

    /** In force here at once. False if the store does not answer; other replicas then get it once that does. */
    public boolean post(Intervention intervention) {
        synchronized (this) {
            Notice before = notices.get(intervention.id());
            long version = Math.max(System.currentTimeMillis(), before == null ? 0 : before.version() + 1);
            Instant keepUntil = before == null || before.keepUntil().isBefore(intervention.until())
                    ? intervention.until()
                    : before.keepUntil();
            merge(List.of(new Notice(intervention, version, keepUntil)));
        }
        return share();
    }

    public boolean lift(Intervention intervention) {
        return post(intervention.lifted());
    }

    /** One round. False if the store does not answer. */
    public boolean share() {
        try {
            List<Notice> stored =
                    documents.read(NAME, Board.class).map(Board::notices).orElse(List.of());
            List<Notice> merged = merge(stored);
            if (!Set.copyOf(stored).containsAll(merged)) {
                Instant last = merged.stream()
                        .map(Notice::keepUntil)
                        .max(Instant::compareTo)
                        .orElseThrow();
                documents.write(
                        NAME,
                        new Board(merged),
                        Duration.between(Instant.now(), last).plus(MARGIN.multipliedBy(2)));
            }
            return true;
        } catch (StoreException e) {
            return false;
        }
    }

    private synchronized List<Notice> merge(List<Notice> others) {
        Map<String, Notice> before = Map.copyOf(notices);
        others.forEach(other -> notices.merge(other.intervention().id(), other, Notice::or));
        Instant now = Instant.now();
        notices.values().removeIf(notice -> notice.keepUntil().plus(MARGIN).isBefore(now));
        if (!notices.equals(before)) {
            current = new Interventions(notices.values().stream()
                    .map(Notice::intervention)
                    .filter(one -> one.holdsAt(now))
                    .toList());
        }
        return List.copyOf(notices.values());
    }

    @Override
    public void close() {
        thread.close();
    }
}
