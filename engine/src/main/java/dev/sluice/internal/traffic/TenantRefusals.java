package dev.sluice.internal.traffic;

import static java.util.Objects.requireNonNullElse;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What has refused each tenant on this replica in the last five minutes, however many others were refused more often. */
public final class TenantRefusals {
    /** The name under which blocks are listed that have refused a caller before it was known. */
    public static final String NO_TENANT = "";

    private static final int MAX_ROWS = 30_000;
    public static final int MAX_COUNTERS_OF_A_LIMIT = 20;
    private static final int MAX_ADDRESSES = 5;
    private static final int MINUTES = Top.SECONDS / 60;

    /**
     * One counter, block or other cause that has refused a tenant.
     *
     * @param limit as {@link Top} lists it
     * @param example one of its requests
     * @param addresses those of the latest requests, newest last
     * @param block the id of the block that refused it, if one did
     */
    public record Row(
            String limit,
            boolean shadow,
            @Nullable String key,
            @Nullable String block,
            long count,
            List<String> addresses,
            Top.Example example) {

        private List<String> cause() {
            return List.of(limit, requireNonNullElse(block, ""), requireNonNullElse(example.counter(), ""));
        }

        private Row plus(Row other) {
            Row latest = example.time() >= other.example.time() ? this : other;
            return new Row(
                    limit,
                    shadow,
                    latest.key,
                    block,
                    count + other.count,
                    Stream.concat(addresses.stream(), other.addresses.stream())
                            .distinct()
                            .limit(MAX_ADDRESSES)
                            .toList(),
                    latest.example);
        }
    }

    private static final class Cause {
        private final Top.Subject subject;
        private final @Nullable String block;
        private final Top.Example example;
        private final long[] byMinute = new long[MINUTES];
        private final Deque<String> addresses = new ArrayDeque<>(1);
        private long time;

        Cause(Top.Subject subject, @Nullable String block, Top.Example example) {
            this.subject = subject;
            this.block = block;
            this.example = example;
            this.time = example.time();
        }

        void note(String address, long now) {
            count(now);
            byMinute[(int) (now / 60 % MINUTES)]++;
            addresses.remove(address);
            addresses.add(address);
            if (addresses.size() > MAX_ADDRESSES) {
                addresses.remove();
            }
        }

        /** Forgets the minutes that have passed, and adds up the others. */
        long count(long now) {
            for (long minute = Math.max(time, now - Top.SECONDS) / 60 + 1; minute <= now / 60; minute++) {
                byMinute[(int) (minute % MINUTES)] = 0;
            }
            time = Math.max(time, now);
            long sum = 0;
            for (long count : byMinute) {
                sum += count;
            }
            return sum;
        }

        Row row(long now) {
            return new Row(
                    subject.limit(),
                    subject.shadow(),
                    subject.key(),
                    block,
                    count(now),
                    List.copyOf(addresses),
                    example);
        }
    }

    /** By tenant, then by limit, then by counter or block. A tenant's entry is changed and read only inside {@code compute}. */
    private final Cache<String, Map<String, Map<String, Cause>>> tenants = Caffeine.newBuilder()
            .maximumWeight(MAX_ROWS)
            .weigher((String tenant, Map<String, Map<String, Cause>> limits) ->
                    limits.values().stream().mapToInt(Map::size).sum())
            .expireAfterWrite(Duration.ofSeconds(Top.SECONDS))
            .executor(Runnable::run)
            .build();

    /** Takes the Unix time in seconds. It asks for an example only the first time. */
    void note(
            Top.Subject subject,
            @Nullable String counter,
            @Nullable String block,
            String address,
            long now,
            Supplier<Top.Example> example) {
        tenants.asMap().compute(requireNonNullElse(subject.tenant(), NO_TENANT), (tenant, known) -> {
            Map<String, Map<String, Cause>> limits = known == null ? new HashMap<>(2) : known;
            Map<String, Cause> causes =
                    limits.computeIfAbsent(subject.limit(), limit -> new LinkedHashMap<>(2, 0.75f, true));
            causes.computeIfAbsent(counter + " " + block, unused -> new Cause(subject, block, example.get()))
                    .note(address, now);
            if (causes.size() > MAX_COUNTERS_OF_A_LIMIT) {
                causes.remove(causes.keySet().iterator().next());
            }
            return limits;
        });
    }

    List<Row> of(String tenant, long now) {
        List<Row> rows = new ArrayList<>();
        tenants.asMap().computeIfPresent(tenant, (same, limits) -> {
            limits.values().forEach(causes -> {
                causes.values().removeIf(cause -> cause.count(now) == 0);
                causes.values().forEach(cause -> rows.add(cause.row(now)));
            });
            return rows.isEmpty() ? null : limits;
        });
        return rows;
    }

    /** Adds up the replicas' rows, with the most refusals first. */
    public static List<Row> sum(Stream<Row> rows) {
        return rows.collect(Collectors.toMap(Row::cause, row -> row, Row::plus)).values().stream()
                .sorted(Comparator.comparingLong(Row::count)
                        .reversed()
                        .thenComparing(row -> row.cause().toString()))
                .toList();
    }
}
