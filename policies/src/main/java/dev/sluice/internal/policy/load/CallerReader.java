package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.LimitNumber;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.Value.Fields;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads who sends the requests of a test's step. */
record CallerReader(Problems problems, Policy policy) {

    /**
     * The caller at each time, since a key may expire. A tenant whose file gives its plan uses its first key, unless another
     * is named. Any other is made up, on the plan that is named.
     */
    Function<Instant, Caller> read(Fields fields) {
        String tenant = problems.read(fields.get("tenant"), Syntax::label);
        String plan = problems.read(fields.get("plan"), text -> CoverageReader.plan(text, policy.planNames()));
        String key = problems.read(fields.get("key"), Syntax::label);
        String user = problems.read(fields.get("user"), text -> text);
        if (tenant != null && policy.givesAPlanTo(tenant)) {
            problems.forbid(fields, "plan", "this tenant has a file, which gives its plan");
            return ofAFile(new Caller(tenant, Caller.ANONYMOUS_PLAN, key, user), fields);
        }
        if (plan == null && !fields.has("plan")) {
            problems.forbid(
                    fields,
                    "tenant",
                    tenant != null && policy.hasTenant(tenant)
                            ? "its file names no plan, so add its plan"
                            : "no file has this tenant; if it needs none, add its plan");
            Stream.of("key", "team")
                    .forEach(field -> problems.forbid(fields, field, "a " + field + " needs a tenant or a plan"));
        }
        boolean hasAKey = key != null || (user == null && plan != null && !plan.equals(Caller.ANONYMOUS_PLAN));
        Caller caller = enrolled(
                new Caller(
                        hasAKey ? requireNonNullElse(tenant, "a tenant on " + plan) : tenant,
                        requireNonNullElse(plan, Caller.ANONYMOUS_PLAN),
                        hasAKey ? requireNonNullElse(key, "a key") : null,
                        user),
                fields);
        return now -> caller;
    }

    private Function<Instant, Caller> ofAFile(Caller named, Fields fields) {
        List<ApiKey> keys = policy.keys().stream()
                .filter(key -> key.tenant().equals(named.tenant()))
                .sorted(Comparator.comparing((ApiKey key) -> key.origin().line())
                        .thenComparing(ApiKey::id))
                .toList();
        List<String> ids = Stream.concat(
                        keys.stream().map(ApiKey::id),
                        requireNonNull(policy.tenant(named.tenant())).keys().keySet().stream()
                                .sorted())
                .distinct()
                .toList();
        if (named.key() != null && !ids.contains(named.key())) {
            problems.forbid(fields, "key", "unknown key; " + Phrases.suggestion(named.key(), ids));
        }
        Caller caller = enrolled(named.key() != null || ids.isEmpty() ? named : named.withKey(ids.get(0)), fields);
        List<ApiKey> entries =
                keys.stream().filter(key -> key.id().equals(caller.key())).toList();
        return now ->
                entries.isEmpty() || entries.stream().anyMatch(key -> key.isValidAt(now)) ? caller : Caller.ANONYMOUS;
    }

    /** Adds the team and the numbers that a key service would give. */
    private Caller enrolled(Caller bare, Fields fields) {
        String team = problems.read(fields.get("team"), Syntax::label);
        Map<String, LimitNumber> numbers = new HashMap<>();
        problems.entries(fields.get("limits"), "numbers by the names of limits, as in {credit: 5 USD/lifetime}")
                .forEach((name, value) -> problems.readEach(
                        value,
                        text -> numbers.put(
                                        name,
                                        LimitNumber.parse(text, value.location().origin()))
                                == null));
        Caller caller = policy.enrol(bare.withTeam(team).withLimits(OwnNumbers.of(numbers)));
        if (team != null && !team.equals(caller.team())) {
            problems.forbid(
                    fields, "team", "the tenant's file puts the key " + caller.key() + " in the team " + caller.team());
        }
        policy.checkNumbersOf(caller, (name, why) -> problems.forbid(fields, "limits", name + ": " + why));
        return caller;
    }
}
