package dev.sluice.internal.replicas;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.reload.PolicyStatus;
import dev.sluice.internal.replicas.Status.Replica;
import dev.sluice.internal.shedding.Upstreams;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.SharedMap;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.traffic.Top;
import dev.sluice.internal.traffic.Traffic;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Leaves this replica's report in the store every second, and reads those of the others when someone asks. */
public record ReplicaRegistry(
        MapStore maps,
        String name,
        Supplier<Map<String, String>> store,
        Supplier<@Nullable PolicyStatus> policy,
        Upstreams upstreams,
        Traffic traffic,
        InstantSource clock)
        implements AutoCloseable {
    private static final Duration REPORT_INTERVAL = Duration.ofSeconds(1);
    private static final Duration KEPT = Duration.ofMinutes(5);
    private static final Duration MISSED_FOR = Duration.ofMinutes(1);

    record Report(Replica replica, Top top, boolean stopped) {}

    public ReplicaRegistry start(BackgroundScheduler scheduler) {
        scheduler.repeat("this replica's report", REPORT_INTERVAL, () -> publish(false));
        return this;
    }

    public Status status(List<String> findings, List<String> warnings) {
        Optional<List<Report>> others = others();
        Instant forgotten = clock.instant().minus(MISSED_FOR);
        List<Replica> replicas = Stream.concat(Stream.of(own(false)), others.orElse(List.of()).stream())
                .filter(report -> !report.stopped() && report.replica().heard().isAfter(forgotten))
                .map(Report::replica)
                .sorted(Comparator.comparing(Replica::name))
                .toList();
        return Status.of(replicas, others.isPresent(), findings, warnings, clock.instant());
    }

    public Top top() {
        Optional<List<Report>> others = others();
        return Top.sum(
                Stream.concat(
                                Stream.of(traffic.top()),
                                others.orElse(List.of()).stream().map(Report::top))
                        .toList(),
                others.isEmpty(),
                clock.instant());
    }

    private SharedMap<Report> reports() {
        return new SharedMap<>(maps, "replicas", Report.class, KEPT, clock);
    }

    private Report own(boolean stopped) {
        return new Report(
                new Replica(name, clock.instant(), store.get(), policy.get(), upstreams.status()),
                traffic.top(),
                stopped);
    }

    private Optional<List<Report>> others() {
        try {
            return Optional.of(reports().since(Instant.EPOCH).values().stream()
                    .filter(other -> !other.replica().name().equals(name))
                    .toList());
        } catch (StoreException e) {
            return Optional.empty();
        }
    }

    private void publish(boolean stopped) {
        try {
            reports().put(Digests.of(List.of(name)), own(stopped));
        } catch (StoreException e) {
            // The store's failure is reported where decisions meet it, and the others notice the silence.
        }
    }

    @Override
    public void close() {
        publish(true);
    }
}
