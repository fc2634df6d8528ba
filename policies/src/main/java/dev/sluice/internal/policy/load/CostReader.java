package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads {@code cost}, {@code reserve} and {@code refund-on}. */
record CostReader(
        Problems problems,
        Fields fields,
        Fields written,
        @Nullable Prices prices) {

    static final List<String> MEASURES = List.of(
            "request-bytes",
            "response-bytes",
            "duration-ms",
            "response-header:NAME",
            "response-json:PATH",
            "tokens",
            "input-tokens",
            "output-tokens");
    private static final long USUAL_OUTPUT_TOKENS = 1000;
    private static final Pattern STATUS = Pattern.compile("(?i)([2-5])(\\d\\d|xx)");

    Cost cost(@Nullable Quota quota) {
        int errors = problems.errorCount();
        Cost cost = read();
        if (quota == null || problems.errorCount() > errors) {
            return cost;
        }
        if (quota.isInFlight()) {
            return Cost.ByMethod.ONE;
        }
        boolean measured = cost instanceof Cost.Measured;
        if (!measured) {
            problems.forbid(
                    written,
                    "reserve",
                    "only a cost that is known afterwards has a reserve: " + String.join(", ", MEASURES));
        }
        SourceLocation location = requireNonNullElse(written.get(measured ? "reserve" : "cost"), written)
                .location();
        if (quota.capacity() > 0 && cost.largest() > quota.capacity()) {
            problems.error(
                    location,
                    "a charge of " + cost.largest() + " can never fit, as at most " + quota.capacity()
                            + " can remain of this limit");
        }
        if (fields.get("limit") instanceof Text limit
                && RateSyntax.isSize(limit.text())
                && !(cost instanceof Cost.Bytes
                        || cost instanceof Cost.ResponseHeader
                        || cost instanceof Cost.ResponseJson)) {
            problems.error(
                    limit.location(), "a size needs a cost in bytes; add cost: request-bytes, or cost: response-bytes");
        }
        if (cost instanceof Cost.ResponseHeader header
                && header.name().equals("content-length")
                && written.get("cost") instanceof Text named) {
            problems.warn(
                    named.location(),
                    "a response in chunks has no Content-Length, and that of HEAD is not sent; use cost: response-bytes");
        }
        if (quota.algorithm() == Algorithm.LEAKY_BUCKET && (measured || fields.has("refund-on"))) {
            problems.error(
                    requireNonNullElse(written.get(measured ? "cost" : "refund-on"), written)
                            .location(),
                    "a leaky-bucket gives each request its turn beforehand, so it has no refunds or measured costs; use token-bucket");
        }
        return cost;
    }

    /** A field that lists statuses. */
    Set<Integer> statuses(String field) {
        Value value = fields.get(field);
        return problems.readEach(value == null ? null : value.splitAtCommas(), CostReader::statusesIn).stream()
                .flatMap(List::stream)
                .collect(Collectors.toUnmodifiableSet());
    }

    /** A meter has no limit in money to tell that it counts money, so it says {@code cost: price}. */
    Cost ofAMeter() {
        Value cost = fields.get("cost");
        if (cost == null || !cost.is("price")) {
            return cost(Quota.METER);
        }
        if (prices == null) {
            problems.error(cost.location(), "a meter of prices needs prices in the platform's file, without an error");
            return Cost.ByMethod.ONE;
        }
        return new Cost.Money(prices, USUAL_OUTPUT_TOKENS);
    }

    private Cost read() {
        Long reserve = problems.read(fields.get("reserve"), RateSyntax::positiveCount);
        if (fields.get("limit") instanceof Text limit && RateSyntax.currencyOf(limit.text()) != null) {
            return money(limit, requireNonNullElse(reserve, USUAL_OUTPUT_TOKENS));
        }
        if (!(fields.get("cost") instanceof Fields byMethod)) {
            return requireNonNullElse(
                    problems.read(fields.get("cost"), text -> named(text, reserve)), Cost.ByMethod.ONE);
        }
        Map<String, Long> costs = new HashMap<>();
        byMethod.entries().forEach((name, value) -> {
            String method = problems.read(new Text(value.location(), name), EndpointSyntax::method);
            Long cost = problems.read(value, RateSyntax::count);
            if (method != null && cost != null && costs.put(method, cost) != null) {
                problems.error(value.location(), "duplicate method");
            }
        });
        return new Cost.ByMethod(Map.copyOf(costs), 1);
    }

    private Cost money(Text limit, long reserve) {
        problems.forbid(written, "cost", "a limit in money costs the price of the tokens, so it has no cost");
        for (String field : List.of("burst", "queue")) {
            problems.forbid(written, field, "a limit in money has no " + field);
        }
        if (prices == null || !prices.currency().equals(RateSyntax.currencyOf(limit.text()))) {
            problems.error(
                    limit.location(),
                    prices == null
                            ? "a limit in money needs prices in the platform's file, without an error, and cannot be on a route"
                            : "expected money in " + prices.currency() + ", the currency of the prices");
            return Cost.ByMethod.ONE;
        }
        return new Cost.Money(prices, reserve);
    }

    private static Cost named(String text, @Nullable Long given) {
        long reserve = requireNonNullElse(given, 1L);
        long output = requireNonNullElse(given, USUAL_OUTPUT_TOKENS);
        if (!Character.isLetter(text.charAt(0))) {
            return new Cost.ByMethod(Map.of(), RateSyntax.positiveCount(text));
        }
        String[] parts = text.split(" ?: ?", 2);
        return switch (parts[0].toLowerCase(Locale.ROOT).replaceAll("[_ ]", "-") + (parts.length == 2 ? ":" : "")) {
            case "request-bytes" -> new Cost.RequestBytes(reserve);
            case "response-bytes" -> new Cost.ResponseBytes(reserve);
            case "duration-ms" -> new Cost.DurationMs(reserve);
            case "response-header:" -> new Cost.ResponseHeader(Syntax.headerName(parts[1]), reserve);
            case "response-json:" -> new Cost.ResponseJson(Syntax.dottedPath(parts[1]), reserve);
            case "tokens" -> new Cost.Tokens(true, true, output);
            case "input-tokens" -> new Cost.Tokens(true, false, output);
            case "output-tokens" -> new Cost.Tokens(false, true, output);
            case "price", "prices", "money" ->
                throw new IllegalArgumentException(
                        "a meter counts money with cost: price, and a limit with an amount such as limit: 5 USD/month");
            default ->
                throw new IllegalArgumentException("not a number or costs by method; "
                        + Phrases.suggestion(parts.length == 2 ? parts[0] + ":NAME" : text, MEASURES));
        };
    }

    private static List<Integer> statusesIn(String text) {
        Matcher status = STATUS.matcher(text);
        if (!status.matches()) {
            throw new IllegalArgumentException("expected a status from 200 to 599, or a class such as 5xx");
        }
        int first = Integer.parseInt(status.group(1)) * 100;
        return status.group(2).equalsIgnoreCase("xx")
                ? IntStream.range(first, first + 100).boxed().toList()
                : List.of(Integer.valueOf(text));
    }
}
