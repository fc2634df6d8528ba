package dev.sluice.internal.policy;

import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** What a request costs a limit. */
public sealed interface Cost {

    /** What is charged before the request goes on, under a limit with these numbers. For a cost that is known only afterwards, it is the reserve. */
    long upFront(Request request, Quota quota);

    /** The most that {@link #upFront} can be, as far as the policy tells. */
    long largest();

    /** What is counted, in the singular. */
    String unit();

    /** A cost in this unit, singular or plural, with which to show the usage of a limit that is gone. */
    static Cost in(String unit) {
        return Stream.of(
                        ByMethod.ONE,
                        new RequestBytes(1),
                        new DurationMs(1),
                        new ResponseJson("", 1),
                        new Tokens(true, true, 1),
                        new Tokens(true, false, 1),
                        new Tokens(false, true, 1))
                .filter(cost -> cost.unit().equals(unit) || cost.units().equals(unit))
                .findFirst()
                .orElseGet(() -> new Money(new Prices(unit, List.of()), 1));
    }

    /** The unit as a column names it: in the plural, or a currency. */
    default String units() {
        return unit() + (this instanceof Money ? "" : "s");
    }

    /** An amount of it as people write it. */
    default BigDecimal decimal(long amount) {
        return BigDecimal.valueOf(amount);
    }

    /** The reverse of {@link #decimal}. Throws an {@link ArithmeticException} for a part of the smallest amount. */
    default long amountOf(BigDecimal decimal) {
        return decimal.divide(decimal(1)).longValueExact();
    }

    /** Such as "100 requests". */
    default String inWords(long amount) {
        return amount + " " + unit() + (amount == 1 ? "" : "s");
    }

    /** Whether it is read from the response's body. */
    default boolean isMetered() {
        return this instanceof PerToken || this instanceof ResponseJson;
    }

    /** A fixed cost. {@code GET} covers {@code HEAD}. */
    record ByMethod(Map<String, Long> costs, long otherwise) implements Cost {

        public static final Cost ONE = new ByMethod(Map.of(), 1);

        @Override
        public long upFront(Request request, Quota quota) {
            String method = request.method().toUpperCase(Locale.ROOT);
            return costs.getOrDefault(method.equals("HEAD") && !costs.containsKey(method) ? "GET" : method, otherwise);
        }

        @Override
        public long largest() {
            return costs.values().stream().reduce(otherwise, Math::max);
        }

        @Override
        public String unit() {
            return equals(ONE) ? "request" : "unit";
        }
    }

    /** A cost that may be known only afterwards. */
    sealed interface Measured extends Cost {

        long reserve();

        @Override
        default long upFront(Request request, Quota quota) {
            return reserve();
        }

        @Override
        default long largest() {
            return reserve();
        }
    }

    /** A size. */
    sealed interface Bytes extends Measured {
        List<String> SIZES = List.of("KB", "MB", "GB", "TB");

        @Override
        default String unit() {
            return "byte";
        }

        /** In the largest unit of which it is a whole number, as a policy writes it. */
        @Override
        default String inWords(long amount) {
            int power = amount <= 0 ? 0 : Math.min(Long.numberOfTrailingZeros(amount) / 10, SIZES.size());
            return power == 0 ? Measured.super.inWords(amount) : (amount >> (10 * power)) + " " + SIZES.get(power - 1);
        }
    }

    /** The size of the request's body, which is known beforehand unless it is sent in chunks. */
    record RequestBytes(long reserve) implements Bytes {
        @Override
        public long upFront(Request request, Quota quota) {
            return request.contentLength() < 0 ? reserve : request.contentLength();
        }
    }

    /** The bytes of the response's body that are sent. */
    record ResponseBytes(long reserve) implements Bytes {
        @Override
        public long upFront(Request request, Quota quota) {
            if (request.isWebSocket()) {
                throw new UncountableRequestException(
                        426,
                        "A WebSocket's bytes cannot be counted, and a limit on downloads covers this path. Use plain HTTP.");
            }
            return request.method().equals("HEAD") ? 0 : reserve;
        }
    }

    /** How long the request ran. */
    record DurationMs(long reserve) implements Measured {

        @Override
        public String unit() {
            return "millisecond";
        }
    }

    /** A number that the upstream reports. */
    record ResponseHeader(String name, long reserve) implements Measured {

        @Override
        public String unit() {
            return "unit";
        }
    }

    /** A number in the JSON of the upstream's response, at a dotted path. */
    record ResponseJson(String path, long reserve) implements Measured {

        @Override
        public String unit() {
            return "unit";
        }
    }

    /** A cost that follows the tokens of a call to a model. Its {@code reserve} is the output of a call without a cap. */
    sealed interface PerToken extends Measured {

        long of(ModelCall call, TokenUsage usage);

        /**
         * The input and the output, up to the whole limit, which is enough to keep other calls out. A bucket refills meanwhile, so it
         * takes up to two bucketfuls.
         */
        @Override
        default long upFront(Request request, Quota quota) {
            ModelCall call = request.modelCall();
            long whole = call.outputCap() == ModelCall.NO_CAP
                    ? Math.min(atMost(call, reserve()), ifUnknown(call, quota))
                    : atMost(call, call.outputCap());
            return call.isFree() ? 0 : Math.max(1, Math.min(whole, quota.capacity() * (quota.isBucket() ? 2 : 1)));
        }

        /** What a call costs if it has this much output. */
        default long atMost(ModelCall call, long output) {
            return of(call, TokenUsage.of(call.inputTokens(), output));
        }

        /** The most that is charged for a call whose output nobody knows, so that one such call cannot spend a whole limit. */
        default long ifUnknown(ModelCall call, Quota quota) {
            return ofInput(call) + quota.capacity() / 4;
        }

        default long ofInput(ModelCall call) {
            return of(call, TokenUsage.of(call.inputTokens(), 0));
        }

        @Override
        default long largest() {
            return 1;
        }
    }

    /** The tokens of the input, of the output, or of both. */
    record Tokens(boolean input, boolean output, long reserve) implements PerToken {

        @Override
        public long of(ModelCall call, TokenUsage usage) {
            return (input ? usage.input() : 0) + (output ? usage.output() : 0);
        }

        @Override
        public String unit() {
            return input == output ? "token" : input ? "input token" : "output token";
        }
    }

    /** The price of the tokens, in millionths. */
    record Money(Prices prices, long reserve) implements PerToken {

        @Override
        public long of(ModelCall call, TokenUsage usage) {
            return prices.of(call.model(), usage);
        }

        /** Takes the dearest of the models and tiers that the call may get. */
        @Override
        public long atMost(ModelCall call, long output) {
            TokenUsage usual = TokenUsage.of(call.inputTokens(), output);
            return Stream.of(usual, new TokenUsage(usual.passes(), call.tiers()))
                    .distinct()
                    .mapToLong(usage -> call.otherModels().stream()
                            .mapToLong(other -> prices.of(other, usage))
                            .reduce(of(call, usage), Math::max))
                    .reduce(0, Math::max);
        }

        @Override
        public String unit() {
            return prices.currency();
        }

        @Override
        public BigDecimal decimal(long amount) {
            return Prices.decimal(amount);
        }

        @Override
        public String inWords(long amount) {
            return decimal(amount).toPlainString() + " " + unit();
        }
    }
}
