package dev.sluice.internal.admin;

import dev.sluice.internal.admin.Status.Replica;
import dev.sluice.internal.reload.PolicyStatus;
import dev.sluice.internal.shedding.Upstreams;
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
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;

/** Leaves this replica's report in the store every second, and reads those of the others when someone asks. */
public final class ReplicaRegistry implements AutoCloseable {
    private static final String INDEX = "replicas";
    private static final Duration BETWEEN_REPORTS = Duration.ofSeconds(1);
    private static final Duration BETWEEN_REGISTRATIONS = Duration.ofSeconds(30);
    private static final Duration KEPT = Duration.ofMinutes(5);
    private static final Duration MISSED_FOR = Duration.ofMinutes(1);

    record Report(Replica replica, Top top, boolean stopped) {}

    /**
     * The list of replicas, with when each last put itself on it. One that loses a race to do so finds that out a
     * second later.
     */
    record Index(Map<String, Instant> replicas) {}

    private final JsonStore documents;
    private final String name;
    private final Supplier<Map<String, String>> store;
    private final Supplier<@Nullable PolicyStatus> policy;
    private final Upstreams upstreams;
    private final Traffic traffic;
    private final InstantSource clock;
    private final Disposable.Composite upkeep = Disposables.composite();

    public ReplicaRegistry(
            KeyValueStore documents,
            String name,
            Supplier<Map<String, String>> store,
            Supplier<@Nullable PolicyStatus> policy,
            Upstreams upstreams,
            Traffic traffic,
            InstantSource clock) {
        this.documents = new JsonStore(documents);
        this.name = name;
        this.store = store;
        this.policy = policy;
        this.upstreams = upstreams;
        this.traffic = traffic;
        this.clock = clock;
    }

    public ReplicaRegistry start(BackgroundScheduler scheduler) {
        upkeep.add(scheduler.repeat("this replica's report", BETWEEN_REPORTS, () -> publish(false)));
        return this;
    }

    Status status(List<String> warnings) {
        Optional<List<Report>> others = others();
        Instant forgotten = clock.instant().minus(MISSED_FOR);
        List<Replica> replicas = Stream.concat(Stream.of(own(false)), others.orElse(List.of()).stream())
                .filter(report -> !report.stopped() && report.replica().heard().isAfter(forgotten))
                .map(Report::replica)
                .sorted(Comparator.comparing(Replica::name))
                .toList();
        return Status.of(replicas, others.isPresent(), warnings, clock.instant());
    }

    Top top() {
        Optional<List<Report>> others = others();
        return Top.sum(
                Stream.concat(
                                Stream.of(traffic.top()),
                                others.orElse(List.of()).stream().map(Report::top))
                        .toList(),
                others.isEmpty(),
                clock.instant());
    }

    private Report own(boolean stopped) {
        return new Report(
                new Replica(name, clock.instant(), store.get(), policy.get(), upstreams.status()),
                traffic.top(),
                stopped);
    }

    private Optional<List<Report>> others() {
        try {
            return Optional.of(index().keySet().stream()
                    .filter(other -> !other.equals(name))
                    .flatMap(other -> documents.read(reportOf(other), Report.class).stream())
                    .toList());
        } catch (StoreException e) {
            return Optional.empty();
        }
    }

    private void publish(boolean stopped) {
        try {
            documents.write(reportOf(name), own(stopped), KEPT);
            Map<String, Instant> index = new HashMap<>(index());
            Instant now = clock.instant();
            if (index.getOrDefault(name, Instant.EPOCH).isBefore(now.minus(BETWEEN_REGISTRATIONS))) {
                index.put(name, now);
                index.values().removeIf(time -> time.isBefore(now.minus(KEPT)));
                documents.write(INDEX, new Index(index), KEPT);
            }
        } catch (StoreException e) {
            // The store's failure is reported where decisions meet it, and the others notice the silence.
        }
    }

    private Map<String, Instant> index() {
        return documents.read(INDEX, Index.class).map(Index::replicas).orElse(Map.of());
    }

    private static String reportOf(String replica) {
        return "replica:" + replica;
    }

    @Override
    public void close() {
        upkeep.dispose();
        publish(true);
    }
}
