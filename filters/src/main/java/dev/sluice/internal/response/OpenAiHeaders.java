package dev.sluice.internal.response;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.policy.Cost;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.http.HttpHeaders;

/** The header family {@code openai}, which tells of the tightest limit of requests and the tightest of tokens. */
final class OpenAiHeaders {

    static final List<String> NAMES = Stream.of("requests", "tokens")
            .flatMap(unit -> namesFor(unit).stream())
            .toList();

    private OpenAiHeaders() {}

    static void write(List<LimitStatus> statuses, HttpHeaders headers) {
        write(
                "requests",
                statuses.stream().filter(status -> status.limit().cost().equals(Cost.ByMethod.ONE)),
                headers);
        write("tokens", statuses.stream().filter(status -> status.limit().cost() instanceof Cost.Tokens), headers);
    }

    /** The upstream's own headers stay if they have less left. */
    private static void write(String unit, Stream<LimitStatus> statuses, HttpHeaders headers) {
        List<String> names = namesFor(unit);
        String theirs = requireNonNullElse(headers.getFirst(names.get(1)), "");
        statuses.min(LimitStatus.TIGHTEST_FIRST)
                .filter(own -> !theirs.matches("\\d{1,18}") || own.reading().remaining() <= Long.parseLong(theirs))
                .ifPresent(own -> {
                    headers.set(names.get(0), Long.toString(own.charge().quota().capacity()));
                    headers.set(names.get(1), Long.toString(own.reading().remaining()));
                    headers.remove(names.get(2));
                    if (Waits.hasATime(own)) {
                        headers.set(names.get(2), duration(Waits.toldMicros(own)));
                    }
                });
    }

    private static List<String> namesFor(String unit) {
        return Stream.of("limit", "remaining", "reset")
                .map(what -> "x-ratelimit-" + what + "-" + unit)
                .toList();
    }

    /** A duration as Go writes it, such as {@code 120ms} or {@code 6m0s}. */
    private static String duration(long micros) {
        if (micros < Waits.SECOND) {
            return Division.up(micros, 1000) + "ms";
        }
        Duration length = Duration.ofSeconds(Waits.seconds(micros));
        return (length.toHours() > 0 ? length.toHours() + "h" : "")
                + (length.toMinutes() > 0 ? length.toMinutesPart() + "m" : "") + length.toSecondsPart() + "s";
    }
}
