package dev.sluice.internal.billing;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.store.MapStore;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import tools.jackson.databind.json.JsonMapper;

/** The final figures of each tenant's past periods, in a map for each period. Its results fail if the store does. */
record ClosedPeriods(MapStore store, Scheduler worker) {
    static final int MONTHS_KEPT = 25;

    /** A period can end almost two months after the month that it is named for has begun. */
    private static final int MONTHS_UNTIL_CLOSED = 2;

    /**
     * One tenant's period. It is stored as an array, since there are so many.
     *
     * @param isRestored whether it is from a file. Further rows may then add to it
     */
    @JsonFormat(shape = JsonFormat.Shape.ARRAY)
    @JsonPropertyOrder({"tenant", "timeZone", "billingDay", "closedAt", "isRestored", "lines"})
    record Closed(
            String tenant,
            @Nullable ZoneId timeZone,
            @Nullable Integer billingDay,
            long closedAt,
            boolean isRestored,
            List<Line> lines) {
        static Closed of(List<Line> lines, Caller tenant, Instant now, boolean isRestored) {
            return new Closed(
                    requireNonNull(tenant.tenant()),
                    tenant.timeZone(),
                    tenant.billingDay(),
                    now.getEpochSecond(),
                    isRestored,
                    lines);
        }

        long usedBy(String counter) {
            return lines.stream()
                    .filter(line -> line.counter().equals(counter))
                    .mapToLong(Line::used)
                    .sum();
        }

        Account account() {
            return new Account(tenant, lines.get(0).plan(), timeZone, billingDay, true, null);
        }

        /** A line's counter, under the plan and the capacity that it had. */
        BilledCounter counterOf(Line line, Policy policy) {
            Caller caller = account().asCaller().withPlan(line.plan()).withTeam(line.team());
            String limitId = requireNonNull(Counter.limitIdIn(line.counter(), tenant));
            Limit limit = Limit.former(
                    line.limit(),
                    limitId,
                    List.of(line.by().split(" ", -1)),
                    line.unit(),
                    line.capacity() == null ? null : Quota.billed(line.capacity(), Period.MONTH, line.mode()));
            return new BilledCounter(
                    line.counter(),
                    caller,
                    limit.withQuota(limit.quota().alignedTo(policy.alignmentOf(caller))),
                    line.key(),
                    line.subject(),
                    false,
                    List.of());
        }
    }

    /** One counter's final figures. A meter has no capacity. */
    @JsonFormat(shape = JsonFormat.Shape.ARRAY)
    @JsonPropertyOrder({"counter", "plan", "limit", "by", "key", "subject", "unit", "used", "capacity", "mode", "team"})
    record Line(
            String counter,
            String plan,
            String limit,
            String by,
            @Nullable String key,
            @Nullable String subject,
            String unit,
            long used,
            @Nullable Long capacity,
            Mode mode,
            @Nullable String team) {
        static Line of(BilledCounter counter, long used) {
            Limit limit = counter.limit();
            return new Line(
                    counter.id(),
                    counter.tenant().plan(),
                    limit.name(),
                    limit.by().stream().map(By::toString).collect(joining(" ")),
                    counter.key(),
                    counter.subject(),
                    limit.cost().unit(),
                    used,
                    limit.isMeter() ? null : limit.quota().capacity(),
                    limit.quota().mode(),
                    counter.team());
        }
    }

    Mono<Closed> get(int month, String tenant) {
        return store.get(mapOf(month), TenantDirectory.digest(tenant))
                .publishOn(worker)
                .map(ClosedPeriods::parse);
    }

    Flux<Closed> all(int month) {
        return store.entries(mapOf(month)).publishOn(worker).map(entry -> parse(entry.getValue()));
    }

    /** Stores a tenant's period, unless it is closed already. Only one that was restored takes more lines or larger ones, from another row. */
    Mono<Void> add(int month, Closed closed) {
        String field = TenantDirectory.digest(closed.tenant());
        Duration kept = Duration.between(
                Instant.ofEpochSecond(closed.closedAt()),
                Period.monthOf((long) month + MONTHS_UNTIL_CLOSED + MONTHS_KEPT)
                        .atDay(2)
                        .atStartOfDay(ZoneOffset.UTC)
                        .toInstant());
        return store.putIfAbsent(mapOf(month), field, JsonMapper.shared().writeValueAsString(closed), kept)
                .publishOn(worker)
                .flatMap(json -> {
                    Closed found = parse(json);
                    Map<String, Line> lines = new LinkedHashMap<>();
                    Stream.concat(found.lines().stream(), closed.lines().stream())
                            .forEach(line -> lines.merge(
                                    line.counter(), line, BinaryOperator.maxBy(Comparator.comparingLong(Line::used))));
                    if (!closed.isRestored()
                            || !found.isRestored()
                            || List.copyOf(lines.values()).equals(found.lines())) {
                        return Mono.empty();
                    }
                    Closed both = new Closed(
                            found.tenant(),
                            found.timeZone(),
                            found.billingDay(),
                            found.closedAt(),
                            true,
                            List.copyOf(lines.values()));
                    return store.replace(
                                    mapOf(month),
                                    field,
                                    json,
                                    JsonMapper.shared().writeValueAsString(both),
                                    kept)
                            .flatMap(isReplaced -> isReplaced ? Mono.empty() : add(month, closed));
                });
    }

    private static String mapOf(int month) {
        return "closed:" + Period.monthOf(month);
    }

    private static Closed parse(String json) {
        return JsonMapper.shared().readValue(json, Closed.class);
    }
}
