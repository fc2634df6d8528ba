package dev.sluice.internal.action;

import dev.sluice.internal.store.MapStore;
import java.time.Duration;
import reactor.core.publisher.Mono;

/**
 * What the store knows of a permit once it has been renewed or settled: the start of its latest lease, and which call has settled it.
 * Its results fail if the store does.
 */
record PermitRecord(MapStore maps, ActionPermit permit) {
    /** How long a permit can be renewed and settled. */
    static final Duration VALIDITY = Duration.ofDays(1);

    /** The start of the lease of a permit that has not been renewed. */
    static final long NOT_RENEWED = 0;

    private static final Duration KEPT = VALIDITY.plusHours(1);
    private static final String FIELD = "state";

    /** {@code settledBy} is empty while the permit is open. */
    record State(long renewedAt, String settledBy) {
        private static State of(String text) {
            String[] parts = text.split(" ", 2);
            return new State(Long.parseLong(parts[0]), parts[1]);
        }

        boolean isOpen() {
            return settledBy.isEmpty();
        }

        @Override
        public String toString() {
            return renewedAt + " " + settledBy;
        }
    }

    /** Marks it as settled by a call, unless another came first. It can be repeated after a lost reply, and gives the same state. */
    Mono<State> settle(String call) {
        return orElse(new State(NOT_RENEWED, call)).flatMap(found -> {
            State settled = new State(found.renewedAt(), call);
            return !found.isOpen()
                    ? Mono.just(found)
                    : replace(found, settled).flatMap(isReplaced -> isReplaced ? Mono.just(settled) : settle(call));
        });
    }

    Mono<State> read() {
        return orElse(new State(NOT_RENEWED, ""));
    }

    Mono<Boolean> replace(State expected, State next) {
        return maps.replace(name(), FIELD, expected.toString(), next.toString(), KEPT);
    }

    private Mono<State> orElse(State first) {
        return maps.putIfAbsent(name(), FIELD, first.toString(), KEPT).map(State::of);
    }

    private String name() {
        return "permit:" + permit.id();
    }
}
