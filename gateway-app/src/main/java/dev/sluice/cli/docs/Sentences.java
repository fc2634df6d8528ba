package dev.sluice.cli.docs;

import static java.util.stream.Collectors.joining;

import dev.sluice.cli.Dates;
import dev.sluice.cli.Table;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Condition;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.Endpoint;
import dev.sluice.internal.policy.Glob;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Wording;
import dev.sluice.internal.response.Waits;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A limit in plain words, for those who call the API. Exempt addresses are nobody's business. */
public final class Sentences {
    private Sentences() {}

    /** Takes the plans that may be named. */
    static String of(Limit limit, Credentials credentials, Collection<String> plans) {
        Coverage coverage = limit.coverage();
        boolean isSoft = limit.quota().mode() == Mode.SOFT;
        if (forbids(limit)) {
            return "No requests are allowed" + where(coverage) + "." + wording(limit.wording())
                    + exemption(coverage, plans);
        }
        return (isPrepaid(limit) ? "Prepaid credit" : rate(limit)) + where(coverage) + ", " + whose(limit, credentials)
                + "."
                + timing(limit.quota(), limit.cost())
                + (isSoft ? " What you use beyond that is counted, and not refused." : "") + cost(limit.cost())
                + refunds(limit) + block(limit.quota()) + waits(limit) + wording(limit.wording())
                + (limit.isOnTools() ? " A refused call gets a tool error that says why." : "")
                + (limit.cost() instanceof Cost.ResponseBytes && limit.quota().isBudget() && !isSoft
                        ? " A download can be broken off when none is left."
                        : "")
                + exemption(coverage, plans) + " Responses call this limit “"
                + limit.name() + "”.";
    }

    static boolean forbids(Limit limit) {
        return limit.quota().capacity() == 0
                && limit.quota().mode() != Mode.SOFT
                && !limit.quota().isLifetime();
    }

    /** Whether a plan has no credit of its own, so that all of it is what a customer has been granted. */
    static boolean isPrepaid(Limit limit) {
        return limit.quota().isLifetime() && limit.quota().count() == 0;
    }

    /** Such as " to GET /search"; empty for a limit that covers every request. */
    static String where(Coverage coverage) {
        return (coverage.hasEveryEndpoint() || all(coverage.match()).equals("/**")
                        ? ""
                        : " to " + all(coverage.match()))
                + (coverage.except().isEmpty() ? "" : ", except to " + all(coverage.except()))
                + coverage.when().stream()
                        .map(Sentences::condition)
                        .collect(joining(" and ", coverage.when().isEmpty() ? "" : ", when ", ""));
    }

    /** Such as "10,000 requests per hour". */
    public static String rate(Limit limit) {
        return amount(limit.cost(), limit.quota().count()) + " " + per(limit.quota());
    }

    /** Such as "per hour". */
    static String per(Quota quota) {
        return quota.isInFlight() ? "at a time" : quota.isLifetime() ? "in all" : "per " + period(quota);
    }

    private static String period(Quota quota) {
        String words = quota.period().inWords();
        return words.equals("7 days") ? "week" : words;
    }

    static String amount(Cost cost, long count) {
        String words = cost.inWords(count);
        return words.startsWith(count + " ") && !(cost instanceof Cost.Money)
                ? Table.counted(count, cost.unit())
                : words;
    }

    private static String condition(Condition condition) {
        String what = switch (condition.kind()) {
            case MODEL, TOOL, HOST -> condition.kind().toString();
            case HEADER -> condition.name() + " header";
            case QUERY -> condition.name() + " parameter";
            case BODY -> "field " + condition.name();
        };
        if (condition.kind() == Condition.Kind.TOOL
                && condition.patterns().toString().equals("[*]")) {
            return "a tool is called";
        }
        return "the " + what + " is "
                + condition.patterns().stream().map(Glob::toString).collect(joining(" or "));
    }

    static String whose(Limit limit, Credentials credentials) {
        List<String> parts = limit.by().stream()
                .filter(by -> by.kind() != By.Kind.GLOBAL)
                .map(by -> credentials.lacks(by) ? By.IP : by)
                .distinct()
                .map(by -> switch (by.kind()) {
                    case IP -> "IP address";
                    case KEY, RESOLVER -> "API key";
                    case TENANT -> "account";
                    case TEAM -> "team";
                    case USER -> "user";
                    case MODEL, TOOL -> by.toString();
                    case HEADER -> "value of the " + by.name() + " header";
                    case QUERY -> "value of the " + by.name() + " parameter";
                    case COOKIE -> "value of the " + by.name() + " cookie";
                    case PATH -> "{" + by.name() + "}";
                    case BODY, GLOBAL -> by.name();
                })
                .toList();
        return parts.isEmpty() ? "for all callers together" : "for each " + String.join(" and ", parts);
    }

    private static String timing(Quota quota, Cost cost) {
        return switch (quota.algorithm()) {
            case TOKEN_BUCKET ->
                " It refills steadily, and you can use up to " + amount(cost, quota.capacity()) + " at once.";
            case LEAKY_BUCKET ->
                " Requests are passed on at that pace, and up to " + Table.text(quota.capacity() - 1)
                        + " can wait their turn.";
            case FIXED_WINDOW ->
                switch (period(quota)) {
                    case "lifetime" -> " It never refills or expires. When it is used up, you need more credit.";
                    case "month" -> " The count starts again on the first of each month, at " + midnight(quota) + ".";
                    case "week" -> " The count starts again on Mondays, at " + midnight(quota) + ".";
                    case "day" -> " The count starts again at " + midnight(quota) + ".";
                    default -> " The count starts again every " + quota.period().inWords() + ", by the clock.";
                };
            case SLIDING_WINDOW, SLIDING_LOG ->
                " What counts is what you used in the last "
                        + (quota.period().calendarMonth()
                                ? "30 days"
                                : quota.period().inWords()) + ".";
            case IN_FLIGHT -> "";
        };
    }

    private static String midnight(Quota quota) {
        ZoneId zone = quota.period().alignment().zone();
        return "00:00 " + (zone instanceof ZoneOffset offset ? ZoneId.ofOffset("UTC", offset) : zone);
    }

    private static String cost(Cost cost) {
        if (cost instanceof Cost.ByMethod byMethod) {
            String methods = new TreeMap<>(byMethod.costs())
                    .entrySet().stream()
                            .map(one -> one.getKey() + " costs " + one.getValue() + ", ")
                            .collect(joining());
            return cost.equals(Cost.ByMethod.ONE)
                    ? ""
                    : (methods.isEmpty() ? " A request costs " : " " + methods + "and any other request costs ")
                            + byMethod.otherwise() + ".";
        }
        if (cost instanceof Cost.PerToken) {
            return " A call sets aside an estimate of its tokens, and is then charged for those that it used."
                    + (cost instanceof Cost.Money ? " Headers give money in millionths." : "");
        }
        if (cost instanceof Cost.ResponseHeader || cost instanceof Cost.ResponseJson) {
            return " What a request costs is known once it is answered.";
        }
        return cost instanceof Cost.Bytes
                ? " A request costs the size of "
                        + (cost instanceof Cost.RequestBytes ? "its body" : "what it downloads")
                        + ". A KB is 1,024 bytes, and the quota headers give bytes."
                : " A request costs the time that it takes.";
    }

    /** Each status, or a whole class of them such as 5xx. */
    public static List<String> statuses(Set<Integer> statuses) {
        return statuses.stream()
                .sorted()
                .map(status -> IntStream.range(0, 100).allMatch(i -> statuses.contains(status / 100 * 100 + i))
                        ? status / 100 + "xx"
                        : status.toString())
                .distinct()
                .toList();
    }

    private static String refunds(Limit limit) {
        List<String> statuses = statuses(limit.refundOn());
        return statuses.isEmpty()
                ? ""
                : " A request that is answered with " + String.join(" or ", statuses) + " does not count.";
    }

    private static String block(Quota quota) {
        return quota.blockMicros() == 0
                ? ""
                : " If you exceed it, you are refused for "
                        + Dates.length(Duration.ofSeconds(Waits.seconds(quota.blockMicros()))) + ".";
    }

    private static String waits(Limit limit) {
        return (limit.waits()
                        ? " A request that does not fit waits its turn, for up to "
                                + Dates.length(Duration.ofSeconds(Waits.seconds(limit.waitMicros()))) + "."
                        : "")
                + (limit.pauseOn().isEmpty()
                        ? ""
                        : " It can pause for up to a minute when the service behind it is busy.");
    }

    private static String wording(Wording wording) {
        return wording.code() == null && wording.status() == Wording.USUAL.status()
                ? ""
                : " It refuses with status " + wording.status()
                        + (wording.code() == null ? "" : " and the code " + wording.code()) + ".";
    }

    private static String exemption(Coverage coverage, Collection<String> plans) {
        List<String> named =
                plans.stream().filter(coverage.exemptPlans()::contains).toList();
        return named.isEmpty() ? "" : " It does not apply on the " + String.join(" or ", named) + " plan.";
    }

    static String all(List<Endpoint> endpoints) {
        return endpoints.stream()
                .map(endpoint -> endpoint.action() == null ? endpoint.toString() : "the action " + endpoint.action())
                .collect(joining(" and "));
    }
}
