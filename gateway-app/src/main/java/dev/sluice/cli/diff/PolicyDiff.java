package dev.sluice.cli.diff;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.sluice.cli.docs.Sentences;
import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.OwnNumbers;
import dev.sluice.internal.policy.Platform;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.UsageKind;
import java.time.ZoneOffset;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/**
 * What a change of policy does.
 *
 * @param platform its zone, its priorities, its responses, its prices, and whether it rejects callers without a key
 * @param members the teams, and the keys that have a team or numbers
 * @param keys each under its tenant and its id. A hash is never shown whole
 */
record PolicyDiff(
        List<LimitChanges.OfALimit> limits,
        List<Change> platform,
        List<Change> plans,
        List<Change> tenants,
        List<Change> members,
        List<Change> keys) {

    private static final int DIGITS_OF_A_HASH = 8;

    static PolicyDiff between(Policy before, Policy after) {
        return new PolicyDiff(
                LimitChanges.between(before, after),
                Change.between(settingsOf(before.platform()), settingsOf(after.platform())),
                Change.between(plansOf(before), plansOf(after)),
                Change.between(tenantsOf(before), tenantsOf(after)),
                Change.between(membersOf(before), membersOf(after)),
                Change.between(keysOf(before), keysOf(after)).stream()
                        .map(PolicyDiff::withAShortHash)
                        .toList());
    }

    @JsonProperty
    boolean changed() {
        return Stream.of(limits, platform, plans, tenants, members, keys).anyMatch(changes -> !changes.isEmpty());
    }

    private static Map<String, Map<String, String>> settingsOf(Platform platform) {
        Map<String, Map<String, String>> settings = new LinkedHashMap<>();
        settings.put(
                "settings",
                fields(
                        "callers without a key", platform.rejectsAnonymous() ? "get a 401" : "are let in",
                        "time-zone", platform.timeZone().equals(ZoneOffset.UTC) ? "UTC" : platform.timeZone(),
                        "priorities",
                                platform.priorities().isEmpty() ? null : String.join(", ", platform.priorities())));
        for (int i = 0; i < platform.responses().size(); i++) {
            ResponseFormat format = platform.responses().get(i);
            settings.put(
                    "responses, entry " + (i + 1),
                    fields(
                            "match",
                            format.match().isEmpty() ? "every request" : format.match(),
                            "headers",
                            format.headers(),
                            "body",
                            format.body() == null
                                    ? null
                                    : JsonMapper.shared()
                                            .writeValueAsString(format.body().asWritten())));
        }
        Prices prices = platform.prices();
        for (Prices.Model model : prices == null ? List.<Prices.Model>of() : prices.models()) {
            // An earlier pattern may take all of this one's models.
            Prices.Model used =
                    requireNonNullElse(requireNonNull(prices).of(model.pattern().toString()), model);
            settings.put("price of " + model.pattern(), pricesOf(used, prices.currency()));
        }
        return settings;
    }

    private static Map<String, String> pricesOf(Prices.Model model, String currency) {
        Map<String, String> fields = fields("currency", currency);
        Prices.stated(model.usual()).forEach((kind, price) -> fields.put(kind.toString(), price.toPlainString()));
        fields.put(
                "search",
                Prices.decimal(model.usual().getOrDefault(UsageKind.SEARCH, 0L)).toPlainString());
        if (model.longAbove() != Prices.Model.NEVER) {
            fields.put("long-context above", Long.toString(model.longAbove()));
            Prices.stated(model.longContext())
                    .forEach((kind, price) -> fields.put("long-context " + kind, price.toPlainString()));
        }
        model.tiers().forEach((tier, factor) -> fields.put("tier " + tier, factor.toPlainString()));
        return fields;
    }

    private static Map<String, Map<String, String>> plansOf(Policy policy) {
        Map<String, Map<String, String>> plans = new LinkedHashMap<>();
        policy.planNames().forEach(plan -> plans.put(plan, Map.of()));
        return plans;
    }

    private static Map<String, Map<String, String>> tenantsOf(Policy policy) {
        Map<String, Map<String, String>> tenants = new TreeMap<>();
        for (Tenant tenant : policy.tenants()) {
            tenants.put(
                    tenant.name(),
                    fields(
                            "plan", tenant.plan(),
                            "time-zone", tenant.timeZone(),
                            "billing-day", tenant.billingDay(),
                            "own limits", ownLimitsOf(tenant)));
        }
        return tenants;
    }

    private static Map<String, Map<String, String>> membersOf(Policy policy) {
        Map<String, Map<String, String>> members = new TreeMap<>();
        for (Tenant tenant : policy.tenants()) {
            tenant.teams()
                    .forEach((name, team) ->
                            members.put(tenant.name() + ", team " + name, fieldsOf(team.numbers(), null)));
            tenant.keys()
                    .forEach((id, key) ->
                            members.put(tenant.name() + ", key " + id, fieldsOf(key.numbers(), key.team())));
        }
        return members;
    }

    private static Map<String, String> fieldsOf(OwnNumbers numbers, @Nullable String team) {
        Map<String, String> fields = fields("team", team);
        numbers.forEach((limit, number) -> fields.put("limit " + limit, number));
        return fields;
    }

    private static @Nullable String ownLimitsOf(Tenant tenant) {
        Map<String, String> rates = new TreeMap<>();
        tenant.changes().values().stream()
                .flatMap(own -> own.changed().stream())
                .forEach(name -> rates.put(name, "unlimited"));
        tenant.limits().forEach(limit -> rates.put(limit.name().toLowerCase(Locale.ROOT), Sentences.rate(limit)));
        return rates.isEmpty()
                ? null
                : rates.entrySet().stream()
                        .map(rate -> rate.getKey() + " (" + rate.getValue() + ")")
                        .collect(Collectors.joining(", "));
    }

    private static Map<String, Map<String, String>> keysOf(Policy policy) {
        Map<String, Map<String, String>> keys = new TreeMap<>();
        for (ApiKey key : policy.keys()) {
            keys.put(key.tenant() + "/" + key.id() + " " + key.sha256(), fields("expires", key.expires()));
        }
        return keys;
    }

    private static Change withAShortHash(Change key) {
        return new Change(
                key.name().substring(0, key.name().lastIndexOf(' ') + 1 + DIGITS_OF_A_HASH),
                key.change(),
                key.fields());
    }

    /** Takes a name, its value, a name, and so on. */
    private static Map<String, String> fields(@Nullable Object... pairs) {
        Map<String, String> fields = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            if (pairs[i + 1] != null) {
                fields.put(String.valueOf(pairs[i]), String.valueOf(pairs[i + 1]));
            }
        }
        return fields;
    }
}
