package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Coverage;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.Wording;
import dev.sluice.internal.policy.load.Definition.Home;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Text;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Reads a limit's fields, which are the same in every layer and inline. */
final class LimitReader {

    static final List<String> FIELDS = List.of(
            "limit",
            "in-flight",
            "algorithm",
            "burst",
            "slots",
            "queue",
            "match",
            "except",
            "when",
            "by",
            "exempt",
            "cost",
            "reserve",
            "refund-on",
            "warn-at",
            "block-for",
            "wait",
            "pause-on",
            "hidden",
            "code",
            "message",
            "status",
            "mode",
            "on-store-failure");

    static final List<String> METER_FIELDS = List.of("match", "except", "when", "by", "cost", "refund-on");

    /** The longest list that each request has to go through. */
    static final int MAX_LIST_LENGTH = 500;

    /** Those that the supplied configuration passes on. */
    private static final Set<Integer> STATUSES_BEHIND_NGINX = Set.of(400, 401, 402, 403, 429, 431, 500, 503);

    private final Problems problems;
    private final CoverageReader coverages;
    private final @Nullable Prices prices;
    private final Visibility visibility;

    /** Takes the plans that {@code exempt} may name, or null where they are not known. */
    LimitReader(Problems problems, @Nullable Set<String> plans, @Nullable Prices prices, Visibility visibility) {
        this.visibility = visibility;
        this.prices = prices;
        this.problems = problems;
        this.coverages = new CoverageReader(problems, plans);
    }

    /** The limits under a heading such as {@code ip:}, by their names in lower case. */
    Map<String, Definition> definitions(@Nullable Value section, Layer layer, Home home, String owner) {
        Map<String, Definition> definitions = new LinkedHashMap<>();
        boolean areMeters = home == Home.METERS;
        String example = areMeters ? "calls: {by: tenant}" : "hourly: {limit: 100/h}";
        problems.entries(
                        section,
                        areMeters ? "meters by name, such as " + example : "limits by name, such as hourly: 100/h")
                .forEach((name, value) -> {
                    if (FIELDS.contains(name)
                            && !(value instanceof Fields)
                            && (name.equals("limit") || !isARate(value))) {
                        problems.error(
                                value.location(),
                                "this is a field of a " + (areMeters ? "meter" : "limit")
                                        + "; put it under a name, as in " + example);
                        return;
                    }
                    problems.read(new Text(value.location(), name), Syntax::name);
                    Fields fields = areMeters
                            ? problems.fields(
                                    value,
                                    METER_FIELDS,
                                    "the fields of a meter, such as {by: tenant}. A meter has no limit")
                            : value instanceof Text && !value.isBlank()
                                    ? new Fields(value.location(), Map.of("limit", value))
                                    : problems.fields(value, FIELDS, "a rate such as 100/h, or the fields of a limit");
                    if (fields != null) {
                        Definition definition = new Definition(name, layer, home, owner, fields);
                        if (definitions.putIfAbsent(definition.key(), definition) != null) {
                            problems.error(value.location(), "duplicate name; letter case does not tell names apart");
                        }
                    }
                });
        if (section != null && layer != Layer.ENDPOINT && definitions.size() > Limit.MAX_IN_ONE_PLACE) {
            problems.error(
                    section.location(),
                    "expected at most " + Limit.MAX_IN_ONE_PLACE + " limits, found " + definitions.size()
                            + "; one limit can match several endpoints");
        }
        return definitions;
    }

    /** Whether a value makes a limit, so that one may be named {@code status} although a field is too. */
    private static boolean isARate(Value value) {
        return value.is("unlimited") || new Problems().read(value, RateSyntax::rate) != null;
    }

    @Nullable
    Limit read(Definition definition) {
        return read(definition, definition.fields());
    }

    /**
     * Reads a limit; null if it is unlimited or has an error.
     *
     * @param written the fields that must make sense; an inherited one may have lost its use
     */
    @Nullable
    Limit read(Definition definition, Fields written) {
        int errors = problems.errorCount();
        Fields fields = definition.fields();
        for (String list : List.of("match", "except", "by")) {
            if (Problems.items(
                                    fields.has(list)
                                            ? requireNonNull(fields.get(list)).splitAtCommas()
                                            : null)
                            .size()
                    > MAX_LIST_LENGTH) {
                problems.forbid(fields, list, "expected at most " + MAX_LIST_LENGTH + " entries");
            }
        }
        boolean isMeter = definition.home() == Home.METERS;
        Quota quota = isMeter ? Quota.METER : new QuotaReader(problems, fields, written).read();
        CostReader costs = new CostReader(problems, fields, written, prices);
        Cost cost = isMeter ? costs.ofAMeter() : costs.cost(quota);
        Set<Integer> refundOn = costs.statuses("refund-on");
        WaitReader waits = new WaitReader(problems, fields, written, quota);
        long waitMicros = waits.waitMicros();
        Set<Integer> pauseOn = waits.pauseOn(costs.statuses("pause-on"));
        Boolean hidden = problems.read(fields.get("hidden"), Syntax::flag);
        Wording wording = new ResponseReader(problems).wording(fields);
        List<By> by = by(definition);
        Coverage coverage = coverages.read(fields, by);
        List<Integer> warnAt = warnAt(definition, quota, by, written);
        FailureMode mode = isMeter
                ? FailureMode.OPEN
                : problems.read(fields.get("on-store-failure"), text -> Syntax.choice(text, FailureMode.values()));
        if (isMeter && by.stream().anyMatch(part -> part.kind() == By.Kind.GLOBAL)) {
            problems.forbid(written, "by", "a meter counts each tenant apart, so it cannot be global; use by: tenant");
        }
        if (definition.home() == Home.ROUTE && !coverage.actions().isEmpty()) {
            problems.forbid(written, "match", "an action takes no route, so put this limit in the policy");
        }
        if (quota == null || problems.errorCount() > errors) {
            return null;
        }
        boolean byCaller = by.stream().anyMatch(By::isCaller);
        Limit limit = new Limit(
                definition.name(),
                idOf(definition, quota, cost, by, byCaller),
                definition.layer(),
                quota,
                by,
                byCaller || definition.home() == Home.TENANT || isMeter,
                coverage,
                cost,
                refundOn,
                warnAt,
                mode,
                waitMicros,
                pauseOn,
                hidden,
                wording,
                fields.location().origin(),
                isMeter);
        if (quota.isLifetime() && !by.stream().allMatch(part -> part.isCaller() || part.kind() == By.Kind.GLOBAL)) {
            problems.warn(written.location(), Problem.FILLS_THE_STORE);
        }
        if (quota.isLifetime()
                && quota.canRefuse()
                && mode == null
                && visibility.canBeBypassed()
                && visibility.lackedBy(limit) == null) {
            problems.warn(written.location(), "credit " + Problem.BYPASSED);
        }
        if (limit.isOnTools() && coverage.hasEveryEndpoint()) {
            problems.warn(
                    written.location(),
                    "without a match, such as POST /mcp, the JSON of every POST is read, and rejected if that fails");
        }
        if (visibility.isHeadOnly() && !STATUSES_BEHIND_NGINX.contains(wording.status())) {
            problems.warn(
                    written.location(),
                    "behind NGINX, add a line for the status " + wording.status()
                            + " to its configuration, or clients get 403");
        }
        if (limit.isOnTools() && visibility.isHeadOnly() && visibility.lackedBy(limit) == null) {
            problems.warn(
                    written.location(),
                    "behind another proxy only the header Mcp-Name tells the tool, so the server has to refuse calls without it");
        }
        String lacked = visibility.leavesOut() ? null : visibility.lackedBy(limit);
        if (lacked != null) {
            problems.error(
                    written.location(),
                    (isMeter ? "this meter needs " : "this limit needs ") + lacked + ", " + Problem.NOT_SEEN);
        }
        if (mode == FailureMode.CLOSED && visibility.canBeBypassed() && visibility.lackedBy(limit) == null) {
            problems.error(written.location(), "on-store-failure: closed " + Problem.BYPASSED);
        }
        return limit;
    }

    private List<Integer> warnAt(Definition definition, @Nullable Quota quota, List<By> by, Fields written) {
        Value value = definition.fields().get("warn-at");
        if (value == null) {
            return List.of();
        }
        if (Problems.items(value).isEmpty()) {
            problems.error(value.location(), "expected a share such as 80%, found nothing");
        } else if (quota != null && (quota.isInFlight() || quota.period().micros() < TimeUnit.MINUTES.toMicros(1))) {
            problems.forbid(written, "warn-at", "only a limit for a minute or more can warn");
        } else if (definition.home() != Home.TENANT
                && by.stream().noneMatch(By::isCaller)
                && by.stream().anyMatch(part -> part.kind() != By.Kind.GLOBAL)) {
            problems.forbid(
                    written,
                    "warn-at",
                    "only a limit by key, team, tenant, user or global can warn, or any client could raise events");
        }
        return problems.readEach(value.splitAtCommas(), Syntax::percentage).stream()
                .distinct()
                .sorted()
                .toList();
    }

    /** What it counts by, in one fixed order, so that reordering the list does not make new counters. */
    List<By> by(Definition definition) {
        Value value = definition.fields().get("by");
        if (definition.home() == Home.ROUTE && definition.fields().has(InlineLimit.KEY_RESOLVER)) {
            problems.forbid(definition.fields(), "by", "a limit counts either by this or by its key-resolver");
            return List.of(By.RESOLVER);
        }
        if (value == null) {
            return List.of(
                    definition.home() == Home.METERS ? By.TENANT : definition.layer() == Layer.IP ? By.IP : By.KEY);
        }
        List<By> by = problems.readEach(value.splitAtCommas(), Syntax::by);
        if (Problems.items(value).isEmpty()) {
            problems.error(
                    value.location(), "expected what to count by, such as ip, key or header:NAME, found nothing");
        }
        return by.stream().distinct().sorted(Comparator.comparing(By::toString)).toList();
    }

    /**
     * A limit's id. Plans share the counters of a tenant, whose usage follows it; any other counter of a plan is that
     * plan's alone.
     */
    private static String idOf(Definition definition, Quota quota, Cost cost, List<By> by, boolean byCaller) {
        boolean owned = definition.home() == Home.ROUTE
                || definition.home() == Home.METERS
                || (definition.home() == Home.PLAN && !byCaller);
        String owner = owned ? definition.home().name().toLowerCase(Locale.ROOT) + ":" + definition.owner() : "";
        return Limit.idOf(definition.layer(), owner, definition.key(), quota, by, cost);
    }
}
