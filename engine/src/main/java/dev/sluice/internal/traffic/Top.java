package dev.sluice.internal.traffic;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.request.Addresses;
import inet.ipaddr.IPAddress;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The last few minutes, of one replica or of all.
 *
 * @param requests all that were decided in the time that the refusals are from
 * @param users the callers with the most admitted requests
 * @param seconds those with any request, oldest first
 * @param partial whether it is of one replica only, because the store does not answer
 */
public record Top(
        long requests, List<Row> limits, List<Row> callers, List<Row> users, List<Second> seconds, boolean partial) {
    static final int SECONDS = 300;

    private static final int MAX_ROWS = 50;

    /** Who was refused, by what. A row about a limit as a whole has no caller, and one about usage no limit. */
    public record Subject(
            @Nullable String tenant,
            @Nullable String key,
            @Nullable String ip,
            String limit,
            boolean shadow) {
        public String caller() {
            return tenant == null ? requireNonNullElse(ip, "") : key == null ? tenant : tenant + ", key " + key;
        }
    }

    /**
     * One of a row's latest requests. Only that of a refused caller has more than its time.
     *
     * @param time in Unix time, rounded down to ten seconds
     * @param counter the id of the counter that refused it, if one did
     * @param subject what tells that counter from the caller's others
     */
    public record Example(
            long time,
            @Nullable String ip,
            @Nullable String plan,
            @Nullable String team,
            @Nullable String counter,
            @Nullable String subject) {}

    /** How often a subject was refused or admitted. */
    public record Row(Subject subject, long count, Example example) {
        Row plus(Row other) {
            return new Row(subject, count + other.count, time() >= other.time() ? example : other.example);
        }

        long time() {
            return example.time();
        }
    }

    /** One second, in Unix time. */
    public record Second(long time, long admitted, long refused, long shed) {
        long requests() {
            return admitted + refused + shed;
        }

        Second plus(Second other) {
            return new Second(time, admitted + other.admitted, refused + other.refused, shed + other.shed);
        }
    }

    /** Adds up the replicas' reports. One that has stopped reporting grows old, so what is over five minutes old is left out. */
    public static Top sum(List<Top> replicas, boolean partial, Instant now) {
        long oldest = now.getEpochSecond() - SECONDS;
        Function<Function<Top, List<Row>>, Stream<Row>> recent = rows ->
                replicas.stream().flatMap(top -> rows.apply(top).stream()).filter(row -> row.time() >= oldest);
        return of(
                recent.apply(Top::limits),
                recent.apply(Top::callers),
                recent.apply(Top::users),
                replicas.stream().flatMap(top -> top.seconds().stream()).filter(second -> second.time() >= oldest),
                partial);
    }

    static Top of(Stream<Row> limits, Stream<Row> callers, Stream<Row> users, Stream<Second> seconds, boolean partial) {
        Collection<Second> sums = seconds.collect(
                        Collectors.toMap(Second::time, second -> second, Second::plus, TreeMap::new))
                .values();
        return new Top(
                sums.stream().mapToLong(Second::requests).sum(),
                ranked(limits),
                ranked(callers),
                ranked(users),
                List.copyOf(sums),
                partial);
    }

    /** The addresses within a range that have been refused, or have been among the busiest. */
    public List<String> addressesIn(IPAddress range) {
        return Stream.concat(callers.stream(), users.stream())
                .flatMap(row -> Stream.ofNullable(
                        row.subject().ip() != null
                                ? row.subject().ip()
                                : row.example().ip()))
                .distinct()
                .filter(address -> range.contains(Addresses.range(address)))
                .toList();
    }

    /** The most refused, and apart from them those of shadow limits. */
    private static List<Row> ranked(Stream<Row> rows) {
        Collection<Row> sums = rows.collect(Collectors.toMap(Row::subject, row -> row, Row::plus))
                .values();
        return Stream.of(false, true)
                .flatMap(shadow -> sums.stream()
                        .filter(row -> row.subject().shadow() == shadow)
                        .sorted(Comparator.comparing(Row::count)
                                .reversed()
                                .thenComparing(row ->
                                        row.subject().caller() + row.subject().limit()))
                        .limit(MAX_ROWS))
                .toList();
    }
}
