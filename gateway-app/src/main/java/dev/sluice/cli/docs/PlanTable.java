package dev.sluice.cli.docs;

import dev.sluice.cli.Table;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.util.StringUtils;

/** The plans side by side. Limits of one unit, period and coverage share a row, whatever they are called. */
final class PlanTable {

    private PlanTable() {}

    static Table of(Map<String, List<Limit>> plans, Credentials credentials) {
        Table table = new Table(
                Stream.concat(Stream.of("Limit"), plans.keySet().stream().map(credentials::titleOf))
                        .toArray(String[]::new));
        plans.values().stream()
                .flatMap(List::stream)
                .map(PlanTable::rowOf)
                .distinct()
                .forEach(row -> table.row(Stream.concat(
                                Stream.of(row),
                                plans.entrySet().stream()
                                        .map(plan -> cell(row, credentials.onThePlan(plan.getKey()), plan.getValue())))
                        .toArray()));
        return table;
    }

    private static String rowOf(Limit limit) {
        String what = limit.cost() instanceof Cost.Money
                ? "spending"
                : limit.cost() instanceof Cost.RequestBytes
                        ? "data sent"
                        : limit.cost() instanceof Cost.ResponseBytes
                                ? "data received"
                                : limit.cost().units();
        return StringUtils.capitalize(what) + " " + Sentences.per(limit.quota()) + Sentences.where(limit.coverage());
    }

    private static String cell(String row, Credentials credentials, List<Limit> limits) {
        String amounts = limits.stream()
                .filter(limit -> rowOf(limit).equals(row))
                .map(limit -> Sentences.forbids(limit)
                        ? "Not allowed"
                        : (Sentences.isPrepaid(limit)
                                        ? "Prepaid"
                                        : Sentences.amount(
                                                        limit.cost(),
                                                        limit.quota().count())
                                                .replaceFirst(" [a-z ]+$", ""))
                                + (limit.quota().mode() == Mode.SOFT ? " included " : " ")
                                + Sentences.whose(limit, credentials))
                .collect(Collectors.joining("; "));
        return amounts.isEmpty() ? "No such limit" : amounts;
    }
}
