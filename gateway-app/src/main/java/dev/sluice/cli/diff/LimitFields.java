package dev.sluice.cli.diff;

import dev.sluice.cli.Table;
import dev.sluice.cli.docs.Sentences;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Condition;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Wording;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A limit's fields in one spelling, so that two ways of writing the same limit compare as equal. */
final class LimitFields {

    /** A path variable, which may have an expression; or else a run of other text. */
    private static final Pattern PART = Pattern.compile("(\\{\\w++})|\\{.*}|([^{]++)");

    private LimitFields() {}

    /** By the names that a policy has for them. One that is unset, or only follows from another, is left out. */
    static Map<String, String> of(Limit limit) {
        Quota quota = limit.quota();
        Coverage coverage = limit.coverage();
        Algorithm algorithm = quota.algorithm();
        Map<String, String> fields = new LinkedHashMap<>();
        fields.put("limit", Sentences.rate(limit));
        fields.put("algorithm", quota.isInFlight() ? "" : algorithm.toString());
        fields.put(
                "burst",
                algorithm == Algorithm.TOKEN_BUCKET && quota.capacity() != quota.count()
                        ? Table.text(quota.capacity())
                        : "");
        fields.put("queue", algorithm == Algorithm.LEAKY_BUCKET ? Table.text(Math.max(0, quota.capacity() - 1)) : "");
        fields.put(
                "slots",
                quota.slotMicros() == 0
                        ? ""
                        : Table.text(Division.up(quota.period().micros(), quota.slotMicros())));
        fields.put("layer", limit.layer().toString());
        fields.put(
                "by",
                sorted(limit.by().stream())
                        + (limit.perTenant() && limit.by().stream().noneMatch(By::isCaller)
                                ? " within the tenant"
                                : ""));
        fields.put("match", matchOf(limit));
        fields.put(
                "except",
                endpoints(coverage.except().stream().map(Object::toString).toList()));
        fields.put("when", sorted(coverage.when().stream().map(LimitFields::condition)));
        fields.put("exempt", sorted(coverage.exemptAddresses().texts().stream()));
        fields.put("cost", cost(limit.cost()));
        fields.put("reserve", limit.cost() instanceof Cost.Measured measured ? Table.text(measured.reserve()) : "");
        fields.put("refund-on", String.join(", ", Sentences.statuses(limit.refundOn())));
        fields.put("warn-at", sorted(limit.warnAt().stream().map(share -> share + "%")));
        fields.put("block-for", length(quota.blockMicros()));
        fields.put("wait", length(limit.waitMicros()));
        fields.put("pause-on", String.join(", ", Sentences.statuses(limit.pauseOn())));
        fields.put("hidden", Objects.toString(limit.hidden(), ""));
        Wording wording = limit.wording();
        fields.put("code", Objects.toString(wording.code(), ""));
        fields.put(
                "message",
                wording.message() == null
                        ? ""
                        : String.valueOf(wording.message().asWritten()));
        fields.put("status", wording.status() == Wording.USUAL.status() ? "" : Integer.toString(wording.status()));
        fields.put("mode", quota.mode().toString());
        fields.put("on-store-failure", Objects.toString(limit.onStoreFailure(), ""));
        if (limit.isMeter()) {
            fields.put("limit", limit.inWords());
            fields.keySet().removeAll(List.of("algorithm", "layer", "reserve", "mode", "on-store-failure"));
        }
        fields.values().removeIf(String::isEmpty);
        return fields;
    }

    private static String length(long micros) {
        return micros == 0
                ? ""
                : new Period(micros, false, Alignment.UTC).inWords().replaceFirst("^(?=\\D)", "1 ");
    }

    /** Letter case and a closing slash make no difference to it, nor does the name of a variable that the limit does not count by. */
    private static String matchOf(Limit limit) {
        List<String> all = limit.coverage().match().stream()
                .map(endpoint -> endpoint.action() != null
                        ? endpoint.toString()
                        : endpoint.toString().replaceFirst("/.*", "")
                                + PART.matcher(endpoint.pattern())
                                        .replaceAll(part -> Matcher.quoteReplacement(
                                                part.group(2) != null
                                                        ? part.group().toLowerCase(Locale.ROOT)
                                                        : part.group(1) == null || limit.countsBy(By.Kind.PATH)
                                                                ? part.group()
                                                                : "{id}")))
                .toList();
        return all.contains("/**") && limit.coverage().actions().isEmpty() ? "" : endpoints(all);
    }

    /** {@code GET} covers {@code HEAD}. */
    private static String endpoints(List<String> all) {
        return sorted(all.stream()
                .filter(one -> !(one.startsWith("HEAD ") && all.contains("GET " + one.substring("HEAD ".length())))));
    }

    private static String condition(Condition condition) {
        return condition + " is "
                + condition.patterns().stream()
                        .map(pattern -> '"' + pattern.toString().toLowerCase(Locale.ROOT) + '"')
                        .sorted()
                        .distinct()
                        .collect(Collectors.joining(" or "));
    }

    private static String cost(Cost cost) {
        if (cost instanceof Cost.ByMethod byMethod) {
            return byMethod.costs().isEmpty()
                    ? Table.text(byMethod.otherwise())
                    : sorted(byMethod.costs().entrySet().stream()
                            .map(method -> method.getKey() + " " + method.getValue()));
        }
        if (cost instanceof Cost.Bytes) {
            return cost instanceof Cost.RequestBytes ? "request-bytes" : "response-bytes";
        }
        if (cost instanceof Cost.ResponseHeader header) {
            return "response-header:" + header.name();
        }
        return cost instanceof Cost.ResponseJson json ? "response-json:" + json.path() : cost.units();
    }

    private static String sorted(Stream<?> parts) {
        return parts.map(Object::toString).sorted().distinct().collect(Collectors.joining(", "));
    }
}
