package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.LimitIndex;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Platform;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.Definition.Home;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.internal.policy.load.Value.Text;
import dev.sluice.request.Caller;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads {@code platform.yaml}, and keeps its limits as they were written for the tenants that change them. */
final class PlatformReader {

    static final List<String> SECTIONS =
            List.of("version", "time-zone", "prices", "priorities", "responses", "ip", "plans", "endpoints", "meters");

    private final Problems problems;
    private final Map<String, Value> planValues = new LinkedHashMap<>();
    private final Map<String, Map<String, Definition>> plans = new LinkedHashMap<>();
    private final Map<String, Definition> ip = new LinkedHashMap<>();
    private final Map<String, Definition> endpoints = new LinkedHashMap<>();
    private final Map<String, Definition> meters = new LinkedHashMap<>();
    private final Map<String, Map<String, Definition>> visible = new HashMap<>();
    private final Set<String> planNames = new LinkedHashSet<>(Set.of(Caller.ANONYMOUS_PLAN));
    private final LimitReader limits;
    private final Platform platform;
    private final @Nullable Prices prices;
    private final ZoneId timeZone;

    /** Several documents read as one, in which no name may stand twice. */
    PlatformReader(List<Value> documents, Visibility visibility, Problems problems) {
        this.problems = problems;
        Value priced = only("prices", documents);
        this.prices = priced == null ? null : PricesReader.read(priced, problems);
        this.timeZone =
                requireNonNullElse(problems.read(only("time-zone", documents), Syntax::timeZone), ZoneOffset.UTC);
        this.limits = new LimitReader(problems, planNames, prices, visibility);
        documents.forEach(this::collect);
        checkPlans();
        this.platform = compile(
                priorities(only("priorities", documents)),
                new ResponseReader(problems).formats(only("responses", documents), visibility),
                visibility);
    }

    Platform platform() {
        return platform;
    }

    Set<String> planNames() {
        return planNames;
    }

    /** The platform's limits and meters that a tenant on this plan meets, by their names in lower case. */
    Map<String, Definition> definitionsFor(String plan) {
        return visible.computeIfAbsent(plan, unused -> {
            Map<String, Definition> all = new LinkedHashMap<>(plans.getOrDefault(plan, Map.of()));
            all.putAll(endpoints);
            all.putAll(ip);
            all.putAll(meters);
            return all;
        });
    }

    /** A field that only one of the documents may have. */
    private @Nullable Value only(String name, List<Value> documents) {
        List<Value> values = documents.stream()
                .filter(Fields.class::isInstance)
                .map(document -> ((Fields) document).get(name))
                .filter(Objects::nonNull)
                .toList();
        values.stream()
                .skip(1)
                .forEach(again -> problems.error(again.location(), "duplicate field; an earlier document has it too"));
        return values.isEmpty() ? null : values.get(0);
    }

    private void collect(Value document) {
        if (document instanceof Fields fields && fields.has("tenant")) {
            problems.error(document.location(), "a tenant belongs in a file of its own, not in the platform's");
            return;
        }
        Fields sections = problems.fields(document, SECTIONS, "ip, plans and endpoints");
        if (sections == null) {
            return;
        }
        problems.read(sections.get("version"), Syntax::version);
        addAll(limits.definitions(sections.get("ip"), Layer.IP, Home.PLATFORM, ""), ip);
        addAll(limits.definitions(sections.get("endpoints"), Layer.ENDPOINT, Home.PLATFORM, ""), endpoints);
        addAll(limits.definitions(sections.get("meters"), Layer.KEY, Home.METERS, ""), meters);
        problems.entries(sections.get("plans"), "plans by name").forEach(this::addPlan);
    }

    private void addAll(Map<String, Definition> definitions, Map<String, Definition> layer) {
        definitions.forEach((key, definition) -> {
            checkNameIsFree(definition);
            layer.putIfAbsent(key, definition);
        });
    }

    private void addPlan(String written, Value value) {
        problems.read(new Text(value.location(), written), Syntax::name);
        String name = written.toLowerCase(Locale.ROOT);
        Value first = planValues.putIfAbsent(name, value);
        if (first != null) {
            problems.error(
                    value.location(),
                    "duplicate plan; it is also on line "
                            + first.location().origin().line());
        } else if (value.isBlank()) {
            problems.error(
                    value.location(), "expected limits by name, or unlimited, found nothing; check the indentation");
        } else if (value.is("reject") && !name.equals(Caller.ANONYMOUS_PLAN)) {
            problems.error(
                    value.location(),
                    "only the anonymous plan can be reject; to refuse everything, use a limit of 0/s");
        }
        boolean oneWord = value.is("unlimited") || value.is("reject");
        plans.put(name, oneWord ? Map.of() : limits.definitions(value, Layer.KEY, Home.PLAN, name));
        planNames.add(name);
    }

    private void checkPlans() {
        plans.values().forEach(plan -> plan.values().forEach(this::checkNameIsFree));
        if (!plans.isEmpty() && !plans.containsKey(Caller.ANONYMOUS_PLAN)) {
            String misspelt = Phrases.nearest(Caller.ANONYMOUS_PLAN, plans.keySet());
            SourceLocation location = misspelt == null
                    ? requireNonNull(
                            planValues.values().iterator().next().location().parent())
                    : requireNonNull(planValues.get(misspelt)).location();
            problems.error(
                    location,
                    "missing plan \"anonymous\"; expected limits for callers without a key, or anonymous: reject");
        }
    }

    /** Headers and tenants' files tell limits apart by name alone. */
    private void checkNameIsFree(Definition definition) {
        Definition other = ip.getOrDefault(
                definition.key(), endpoints.getOrDefault(definition.key(), meters.get(definition.key())));
        if (other != null) {
            problems.error(
                    definition.fields().location(),
                    "duplicate name; the " + (other.home() == Home.METERS ? "meter" : other.layer() + " limit")
                            + " on line " + other.fields().location().origin().line() + " has it too");
        }
    }

    private List<String> priorities(@Nullable Value written) {
        if (written instanceof Fields) {
            problems.error(written.location(), "expected a list of plans, such as [pro, free], found a mapping");
            return List.of();
        }
        Set<String> seen = new HashSet<>();
        return problems.readEach(written == null ? null : written.splitAtCommas(), text -> {
            String plan = CoverageReader.plan(text, planNames);
            if (!seen.add(plan)) {
                throw new IllegalArgumentException("duplicate plan; it is listed earlier too");
            }
            return plan;
        });
    }

    private Platform compile(List<String> priorities, List<ResponseFormat> responses, Visibility visibility) {
        endpoints.values().stream()
                .filter(endpoint -> !(endpoint.fields().get("when") instanceof Fields when && when.has("tool")))
                .forEach(endpoint -> problems.required(endpoint.fields(), "match", "an endpoint such as POST /login"));
        Map<String, LimitIndex> compiled = new LinkedHashMap<>();
        plans.forEach((name, plan) -> compiled.put(name, index(plan)));
        Value anonymous = planValues.get(Caller.ANONYMOUS_PLAN);
        if (anonymous != null && anonymous.is("reject") && visibility.canBeBypassed()) {
            problems.error(anonymous.location(), "anonymous: reject " + Problem.BYPASSED);
        }
        Platform whole = new Platform(
                index(ip),
                Collections.unmodifiableMap(compiled),
                index(endpoints),
                index(meters),
                anonymous != null && anonymous.is("reject"),
                prices,
                timeZone,
                priorities,
                responses,
                visibility);
        // A caller without a key is counted by its address, and each new one would get credit of its own.
        whole.limitsOn(Caller.ANONYMOUS_PLAN, Tenant.Changes.NONE).stream()
                .filter(limit -> limit.quota().isLifetime()
                        && !whole.rejectsAnonymous()
                        && limit.quota().capacity() > 0
                        && limit.concerns(Caller.ANONYMOUS)
                        && limit.by().stream().allMatch(By::isCaller)
                        && !limit.coverage().exemptPlans().contains(Caller.ANONYMOUS_PLAN))
                .forEach(limit -> problems.warn(
                        SourceLocation.of(limit.origin().file(), limit.origin().line()),
                        limit.name() + ": " + Problem.FILLS_THE_STORE));
        return whole;
    }

    private LimitIndex index(Map<String, Definition> definitions) {
        List<Limit> compiled = new ArrayList<>();
        for (Definition definition : definitions.values()) {
            Limit limit = limits.read(definition);
            if (limit != null) {
                compiled.add(limit);
            }
        }
        return new LimitIndex(compiled);
    }
}
