package dev.sluice.internal.replicas;

import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.reload.PolicyStatus;
import dev.sluice.internal.replicas.Status.Replica;
import dev.sluice.internal.shedding.Upstreams;
import dev.sluice.internal.store.MapStore;
import dev.sluice.internal.store.SharedMap;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.traffic.TenantRefusals;
import dev.sluice.internal.traffic.Top;
import dev.sluice.internal.traffic.Traffic;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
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
        IntSupplier waiting,
        BooleanSupplier isStoreSilent,
        InstantSource clock)
        implements AutoCloseable {
    private static final Duration REPORT_INTERVAL = Duration.ofSeconds(1);
    private static final Duration KEPT = Duration.ofMinutes(5);
    private static final Duration MISSED_FOR = Duration.ofMinutes(1);

    private static final Duration WATCHED_FOR = Duration.ofSeconds(10);
    private static final int MAX_WATCHED = 20;

    /** A replica's report. It has the refusals of the tenants that are watched, unless it is from an older release. */
    record Report(
            Replica replica,
            Top top,
            boolean stopped,
            @Nullable Map<String, List<TenantRefusals.Row>> refusals) {}

    /** A tenant that somebody has asked about. */
    record Watch(String tenant, Instant asked) {}

    public ReplicaRegistry start(BackgroundScheduler scheduler) {
        scheduler.repeat("this replica's report", REPORT_INTERVAL, () -> publish(false));
        return this;
    }

    public Status status(List<String> findings, List<String> warnings, long undeliveredEvents) {
        Optional<List<Report>> others = others();
        Instant forgotten = clock.instant().minus(MISSED_FOR);
        List<Replica> replicas = Stream.concat(Stream.of(own(false, Map.of())), others.orElse(List.of()).stream())
                .filter(report -> !report.stopped() && report.replica().heard().isAfter(forgotten))
                .map(Report::replica)
                .sorted(Comparator.comparing(Replica::name))
                .toList();
        return Status.of(replicas, others.isPresent(), findings, warnings, undeliveredEvents, clock.instant());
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

    /** The refusals of these tenants, by name. The other replicas report that only once they have been asked, so their rows come within two seconds. */
    public Map<String, List<TenantRefusals.Row>> refusalsOf(List<String> tenants) {
        List<Report> others = others().orElse(List.of());
        return tenants.stream()
                .distinct()
                .collect(Collectors.toMap(tenant -> tenant, tenant -> refusalsOf(tenant, others)));
    }

    private List<TenantRefusals.Row> refusalsOf(String tenant, List<Report> others) {
        if (!others.isEmpty()) {
            try {
                watches().put(Digests.of(List.of(tenant)), new Watch(tenant, clock.instant()));
            } catch (StoreException e) {
                // The status says so.
            }
        }
        return TenantRefusals.sum(Stream.concat(
                traffic.refusalsOf(tenant).stream(),
                others.stream()
                        .flatMap(report -> Stream.ofNullable(report.refusals()))
                        .flatMap(refusals -> refusals.getOrDefault(tenant, List.of()).stream())));
    }

    private Map<String, List<TenantRefusals.Row>> refusalsOfTheWatched() {
        Instant since = clock.instant().minus(WATCHED_FOR);
        return watches().since(since).values().stream()
                .filter(watch -> watch.asked().isAfter(since))
                .sorted(Comparator.comparing(Watch::asked).reversed())
                .limit(MAX_WATCHED)
                .collect(Collectors.toMap(Watch::tenant, watch -> traffic.refusalsOf(watch.tenant())));
    }

    private SharedMap<Watch> watches() {
        return new SharedMap<>(maps, "watched", Watch.class, MISSED_FOR, clock);
    }

    private SharedMap<Report> reports() {
        return new SharedMap<>(maps, "replicas", Report.class, KEPT, clock);
    }

    private Report own(boolean stopped, Map<String, List<TenantRefusals.Row>> refusals) {
        return new Report(
                new Replica(name, clock.instant(), store.get(), policy.get(), upstreams.status(), waiting.getAsInt()),
                traffic.top(),
                stopped,
                refusals);
    }

    private Optional<List<Report>> others() {
        if (isStoreSilent.getAsBoolean()) {
            return Optional.empty();
        }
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
            reports().put(Digests.of(List.of(name)), own(stopped, stopped ? Map.of() : refusalsOfTheWatched()));
        } catch (StoreException e) {
            // The store's failure is reported where decisions meet it, and the others notice the silence.
        }
    }

    @Override
    public void close() {
        publish(true);
    }
}
