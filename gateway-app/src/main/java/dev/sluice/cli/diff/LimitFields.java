package dev.sluice.cli.diff;

import dev.sluice.cli.Table;
import dev.sluice.cli.docs.Sentences;
import dev.sluice.internal.algorithm.Algorithm;
import dev.sluice.internal.algorithm.Alignment;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.Limit;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A limit's fields in one spelling, so that two ways of writing the same limit compare as equal. */
final class LimitFields {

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
        fields.put("match", sorted(coverage.match().stream()));
        fields.put("except", sorted(coverage.except().stream()));
        fields.put(
                "when",
                sorted(coverage.when().stream()
                        .map(condition -> condition + " is " + sorted(condition.patterns().stream()))));
        fields.put(
                "exempt",
                sorted(Stream.concat(
                        coverage.exemptAddresses().texts().stream(),
                        coverage.exemptPlans().stream().map(plan -> "plan:" + plan))));
        fields.put("cost", cost(limit.cost()));
        fields.put("reserve", limit.cost() instanceof Cost.Measured measured ? Table.text(measured.reserve()) : "");
        fields.put("refund-on", String.join(", ", Sentences.refundedStatuses(limit)));
        fields.put("warn-at", sorted(limit.warnAt().stream().map(share -> share + "%")));
        fields.put(
                "block-for",
                quota.blockMicros() == 0 ? "" : new Period(quota.blockMicros(), false, Alignment.UTC).inWords());
        fields.put("mode", quota.mode().toString());
        fields.put("on-store-failure", Objects.toString(limit.onStoreFailure(), ""));
        fields.values().removeIf(String::isEmpty);
        return fields;
    }

    private static String cost(Cost cost) {
        if (cost instanceof Cost.ByMethod byMethod) {
            return byMethod.costs().isEmpty()
                    ? Table.text(byMethod.otherwise())
                    : sorted(byMethod.costs().entrySet().stream()
                            .map(method -> method.getKey() + " " + method.getValue()));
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
