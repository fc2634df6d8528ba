package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The last few minutes, of one replica or of all.
 *
 * @param requests all that were decided in the time that the refusals are from
 * @param users the callers with the most admitted requests; null in the report of a replica that does not count them
 * @param seconds those with any request, oldest first
 * @param partial whether it is of one replica only, because the store does not answer
 */
public record Top(
        long requests,
        List<Row> limits,
        List<Row> callers,
        @Nullable List<Row> users,
        List<Second> seconds,
        boolean partial) {
    private static final int MOST_ROWS = 50;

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

    /** How often. */
    public record Row(Subject subject, long count) {}

    /** One second, in Unix time. A replica that cannot shed reports no figure for that. */
    public record Second(
            long time,
            long admitted,
            long refused,
            @JsonSetter(nulls = Nulls.AS_EMPTY) long shed) {
        long requests() {
            return admitted + refused + shed;
        }

        Second plus(Second other) {
            return new Second(time, admitted + other.admitted, refused + other.refused, shed + other.shed);
        }
    }

    static Top sum(List<Top> replicas, boolean partial) {
        Map<Long, Second> seconds = new TreeMap<>();
        replicas.forEach(top -> top.seconds().forEach(second -> seconds.merge(second.time(), second, Second::plus)));
        return new Top(
                replicas.stream().mapToLong(Top::requests).sum(),
                sum(replicas, Top::limits),
                sum(replicas, Top::callers),
                sum(replicas, top -> requireNonNullElse(top.users(), List.of())),
                List.copyOf(seconds.values()),
                partial);
    }

    /** The most refused, and apart from them those of shadow limits. */
    static List<Row> ranked(Map<Subject, Long> counts) {
        return Stream.of(false, true)
                .flatMap(shadow -> counts.entrySet().stream()
                        .filter(count -> count.getKey().shadow() == shadow)
                        .map(count -> new Row(count.getKey(), count.getValue()))
                        .sorted(Comparator.comparing(Row::count)
                                .reversed()
                                .thenComparing(row ->
                                        row.subject().caller() + row.subject().limit()))
                        .limit(MOST_ROWS))
                .toList();
    }

    private static List<Row> sum(List<Top> replicas, Function<Top, List<Row>> rows) {
        return ranked(replicas.stream()
                .flatMap(top -> rows.apply(top).stream())
                .collect(Collectors.toMap(Row::subject, Row::count, Long::sum)));
    }
}
