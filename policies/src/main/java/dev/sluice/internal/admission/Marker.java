package dev.sluice.internal.admission;

import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Limit;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A counter that stands for a fact in place of usage. It is taken or checked together with a request's charges, so every store keeps it
 * without knowing what it means.
 */
public enum Marker {
    /** Has an entry for each refusal by the upstream. An entry is dated so that it leaves the log when the upstream's wait is over. */
    PAUSE('p', Quota.log(Algorithm.SLIDING_LOG, 1, Duration.ofMinutes(1))),

    /** Is held by the replica whose queue goes next, so that other replicas' requests leave it the room that comes free. */
    TURN('t', Quota.log(Algorithm.IN_FLIGHT, 1, Duration.ofSeconds(2))),

    /** Says that an action's id has been charged. Its one entry has the time of that, and a fingerprint of the action as its amount. */
    ID('i', Quota.log(Algorithm.SLIDING_LOG, 1L << 46, Duration.ofDays(1)));

    private static final List<Marker> ALL = List.of(values());
    private static final Limit IDS = Limit.internal("id", ID.quota);

    private final char suffix;

    @SuppressWarnings("ImmutableEnumChecker")
    private final Quota quota;

    Marker(char suffix, Quota quota) {
        this.suffix = suffix;
        this.quota = quota;
    }

    /** The marker that a charge is on; null for a limit's own counter. */
    public static @Nullable Marker of(Charge charge) {
        String id = charge.counter().id();
        if (id.charAt(id.length() - 2) == '.') {
            for (Marker marker : ALL) {
                if (marker.suffix == id.charAt(id.length() - 1)) {
                    return marker;
                }
            }
        }
        return null;
    }

    /** The limit's own counter, for a charge on it or on a marker beside it. */
    public static Counter counterOf(Charge charge) {
        Counter counter = charge.counter();
        return of(charge) == null
                ? counter
                : new Counter(counter.id().substring(0, counter.id().length() - 2), counter.tenant());
    }

    /** The charge that only the first action with an id can have. It takes a fingerprint from 1 to the marker's capacity. */
    public static Charge id(@Nullable String tenant, List<String> id, long fingerprint) {
        return new Charge(IDS, ID.beside(Counter.of(IDS, tenant, id)), fingerprint, ID.quota.capacity(), true);
    }

    /** Whether these charges take an id, so that sending them again does no harm. */
    public static boolean takesAnId(List<Charge> charges) {
        for (Charge charge : charges) {
            if (charge.isFinal() && of(charge) == ID) {
                return true;
            }
        }
        return false;
    }

    /** The charge that sets this marker beside a charge's counter. */
    public Charge beside(Charge charge) {
        return new Charge(charge.limit().forAMarker(quota), beside(charge.counter()), 1);
    }

    private Counter beside(Counter counter) {
        return new Counter(counter.id() + '.' + suffix, counter.tenant());
    }

    /** How long an entry lasts. */
    public long micros() {
        return quota.period().micros();
    }

    /** The statuses as clients see them: the wait for a pause or a turn is that of its limit. */
    static List<LimitStatus> fold(List<LimitStatus> statuses) {
        if (!anyIsBesideALimit(statuses)) {
            return statuses;
        }
        Map<Counter, LimitStatus> folded = new LinkedHashMap<>();
        statuses.stream()
                .filter(status -> !isBesideALimit(status))
                .forEach(status -> folded.put(status.charge().counter(), status));
        statuses.stream()
                .filter(status -> isBesideALimit(status) && status.refuses())
                .forEach(marker -> folded.merge(
                        counterOf(marker.charge()),
                        marker,
                        (own, same) -> own.heldFor(marker.reading().waitMicros())));
        return List.copyOf(folded.values());
    }

    private static boolean anyIsBesideALimit(List<LimitStatus> statuses) {
        for (LimitStatus status : statuses) {
            if (isBesideALimit(status)) {
                return true;
            }
        }
        return false;
    }

    private static boolean isBesideALimit(LimitStatus status) {
        return status.charge().cost() == 0 && of(status.charge()) != null && of(status.charge()) != ID;
    }
}
