package dev.sluice.internal.admission;

import java.util.ArrayList;
import java.util.List;

/** What becomes of a request. */
public sealed interface Decision {

    /** Where the request stands with each limit that was asked. A limit that failed open has no status. */
    List<LimitStatus> statuses();

    /** Whether the request is admitted, or is an action that has been. */
    default boolean isGranted() {
        return this instanceof Admitted || this instanceof Repeated;
    }

    /** It goes on, after waiting for its turn in any queue. */
    record Admitted(List<LimitStatus> statuses) implements Decision {

        public long delayMicros() {
            long delay = 0;
            for (LimitStatus status : statuses) {
                delay = status.charge().quota().shadow()
                        ? delay
                        : Math.max(delay, status.reading().delayMicros());
            }
            return delay;
        }
    }

    /** At least one limit refuses it, and nothing was spent. */
    record Refused(List<LimitStatus> statuses) implements Decision {

        public List<LimitStatus> violated() {
            List<LimitStatus> violated = new ArrayList<>(statuses);
            violated.removeIf(status -> !status.refuses());
            return violated;
        }

        /** The violated limit with the longest wait. */
        public LimitStatus binding() {
            return LimitStatus.binding(violated());
        }
    }

    /** It is an action whose id has been admitted before. Nothing more was spent. */
    record Repeated(List<LimitStatus> statuses) implements Decision {}

    /** An operator has blocked its caller. It spends no quota, so no limit was asked. */
    record Blocked(Intervention block) implements Decision {

        @Override
        public List<LimitStatus> statuses() {
            return List.of();
        }
    }

    /** It is turned away for a fault of its own, such as a missing key. It has spent the IP layer. */
    record Rejected(Rejection rejection, List<LimitStatus> statuses) implements Decision {}

    /** The gateway cannot check it, and it may not pass unchecked. */
    record Unavailable(String why, List<LimitStatus> statuses) implements Decision {}

    /** Its limits admitted it, but its upstream is overloaded. What it was charged is given back. */
    record Shed() implements Decision {

        @Override
        public List<LimitStatus> statuses() {
            return List.of();
        }
    }
}
