package dev.sluice.internal.lifecycle;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.time.TimeSource;
import java.util.List;
import java.util.Map;

/** The networks that have used up an IP limit. */
final class ExhaustedAddresses {
    private static final int MAX_NETWORKS = 100_000;

    private final TimeSource clock;

    /** When each network's limit is whole again, on this replica's clock. */
    private final Map<String, Long> until = Caffeine.newBuilder()
            .maximumSize(MAX_NETWORKS)
            .executor(Runnable::run)
            .<String, Long>build()
            .asMap();

    ExhaustedAddresses(TimeSource clock) {
        this.clock = clock;
    }

    /** Remembers the address if it has used up one of these limits. */
    void note(ClientAddress address, List<LimitStatus> statuses) {
        for (LimitStatus status : statuses) {
            if ((status.refuses() || status.requestsLeft() == 0)
                    && status.limit().guardsAddress()) {
                Reading reading = status.reading();
                until.merge(
                        address.network(),
                        clock.micros() + Math.max(reading.resetMicros(), reading.waitMicros()),
                        Math::max);
            }
        }
    }

    boolean contains(ClientAddress address) {
        return !until.isEmpty() && until.getOrDefault(address.network(), 0L) > clock.micros();
    }
}
