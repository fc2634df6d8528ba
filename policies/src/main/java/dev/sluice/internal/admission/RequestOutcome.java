package dev.sluice.internal.admission;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Rate;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.request.ModelCall;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How a request has gone so far, which gives the true cost of its charges. Whatever is in doubt stays charged, so nothing
 * that a client can do earns it credit.
 *
 * @param response null until there is one, and for a request that was not admitted
 * @param end null while the request runs
 * @param usage null unless the response's body is being read
 */
public record RequestOutcome(
        @Nullable Response response,
        @Nullable End end,
        @Nullable Usage usage) {

    /** The status that NGINX and Sluice log for a client that left before it was answered. */
    public static final int CLIENT_LEFT = 499;

    private static final Pattern COUNT = Pattern.compile("\\d{1,13}");

    /**
     * The head of the response.
     *
     * @param clientIsThere false if it has hung up, which may well be what caused this status
     */
    public record Response(int status, Function<String, List<String>> headers, boolean clientIsThere) {}

    /**
     * The end of the request.
     *
     * @param completed false if an error or its client cut it short
     * @param bodyBytes how much of its body was read
     * @param wholeBody whether that was all of it
     */
    public record End(boolean completed, long micros, long bodyBytes, boolean wholeBody, long responseBytes) {}

    /** What a response has run up while it is still being sent. */
    public interface Progress {
        /** 0 under a cost that it does not tell of. */
        long costUnder(Cost cost);

        /** How far ahead of that the response takes more of a limit. */
        long stepUnder(Cost cost);
    }

    /**
     * What the response's body has told so far.
     *
     * @param tokens reported or estimated; null if not even an estimate can be made
     * @param numbers those of {@code response-json} that it had, by their paths
     * @param isWhole whether all of it has been read
     */
    public record Usage(ModelCall call, @Nullable TokenUsage tokens, Map<String, Long> numbers, boolean isWhole)
            implements Progress {
        /** The fewest output tokens that a stream takes in one step. Later steps are an eighth of its output so far. */
        private static final int MIN_STEP = 256;

        @Override
        public long costUnder(Cost cost) {
            return cost instanceof Cost.PerToken perToken
                    ? perToken.of(call, requireNonNullElse(tokens, TokenUsage.NONE))
                    : 0;
        }

        @Override
        public long stepUnder(Cost cost) {
            return ((Cost.PerToken) cost)
                    .of(call, TokenUsage.of(0, Math.max(MIN_STEP, tokens == null ? 0 : tokens.output() / 8)));
        }
    }

    /** Whether the true cost can differ from what was charged. */
    public static boolean canChange(Charge charge) {
        return (charge.quota().isInFlight() || charge.limit().canChangeCost()) && !charge.isFinal();
    }

    public static boolean canChangeAny(List<Charge> charges) {
        for (Charge charge : charges) {
            if (canChange(charge)) {
                return true;
            }
        }
        return false;
    }

    /** Whether a cost is read from the response's body. */
    public static boolean isMetered(List<Charge> charges) {
        return canChangeAny(charges)
                && charges.stream().anyMatch(charge -> charge.limit().cost().isMetered());
    }

    /** Whether the true cost is known only when the request ends. */
    public static boolean awaitsTheEnd(Charge charge) {
        Cost cost = charge.limit().cost();
        return charge.quota().isInFlight() || cost instanceof Cost.DurationMs || cost instanceof Cost.Bytes;
    }

    /** Whether a successful response lacks the header that was to have a charge's cost. */
    public static boolean lacksCostOf(Charge charge, Response response) {
        return charge.limit().cost() instanceof Cost.ResponseHeader header
                && response.status < 300
                && response.clientIsThere
                && reported(response.headers.apply(header.name())).isEmpty();
    }

    /** Whether {@link #costOf} is final. */
    public boolean knowsCostOf(Charge charge) {
        return end != null
                || (response != null
                        && !awaitsTheEnd(charge)
                        && !charge.limit().cost().isMetered());
    }

    public long costOf(Charge charge) {
        Limit limit = charge.limit();
        if (charge.isFinal()) {
            return charge.cost();
        }
        if (limit.quota().isInFlight()) {
            return end == null ? charge.cost() : 0;
        }
        if (response != null && response.clientIsThere && limit.refundOn().contains(response.status)) {
            return 0;
        }
        if (response != null && limit.cost() instanceof Cost.ResponseHeader header) {
            return measured(
                    charge,
                    reported(response.headers.apply(header.name())).orElse(charge.cost()),
                    response.clientIsThere);
        }
        if (usage != null && limit.cost() instanceof Cost.PerToken perToken) {
            return usage.tokens != null
                    ? usage.costUnder(perToken)
                    : Math.min(charge.cost(), perToken.ifUnknown(usage.call, limit.quota()));
        }
        if (usage != null && limit.cost() instanceof Cost.ResponseJson json) {
            return measured(charge, usage.numbers.getOrDefault(json.path(), charge.cost()), usage.isWhole);
        }
        if (end != null && limit.cost() instanceof Cost.DurationMs) {
            return measured(charge, 1 + end.micros / 1000, end.completed);
        }
        if (end != null && limit.cost() instanceof Cost.ResponseBytes) {
            return Math.min(end.responseBytes, Rate.MAX_COST);
        }
        if (end != null && limit.cost() instanceof Cost.RequestBytes) {
            return measured(charge, end.bodyBytes, end.completed && end.wholeBody);
        }
        return charge.cost();
    }

    /** A request that was cut short pays what it had run up, and gets nothing back. */
    private static long measured(Charge charge, long cost, boolean isFinal) {
        return isFinal ? cost : Math.max(cost, charge.cost());
    }

    private static Optional<Long> reported(List<String> values) {
        return values.stream()
                .filter(value -> COUNT.matcher(value).matches())
                .map(Long::valueOf)
                .filter(cost -> cost <= Rate.MAX_COST)
                .max(Long::compare);
    }
}
