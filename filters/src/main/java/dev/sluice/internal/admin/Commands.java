package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.billing.QuotaWatch;
import dev.sluice.internal.gateway.RouteChains;
import dev.sluice.internal.keys.KeyInvalidations;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.replicas.InterventionSync;
import dev.sluice.internal.replicas.ReplicaRegistry;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.traffic.TenantRefusals;
import dev.sluice.request.Caller;
import inet.ipaddr.IPAddress;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;

/** Carries out each call of the admin API. */
public record Commands(
        Supplier<CallerArguments> callerArguments,
        RateLimiter limiter,
        Routes routes,
        InterventionSync interventionSync,
        ReplicaRegistry registry,
        BillCommands bills,
        QuotaWatch quotaWatch,
        ExternalCallers elsewhere,
        @Nullable KeyInvalidations invalidations,
        StoreWarnings storeWarnings,
        FailureMode defaultMode,
        InstantSource clock) {
    private static final int USUAL_MATCHES = 20;

    /** A tenant that a search has found. */
    record Match(String tenant, String plan) {}

    /**
     * A tenant's teams and keys, and what has refused it lately.
     *
     * @param keptOfALimit how many refusing counters of one limit a replica keeps
     * @param unknown the blocks that have refused callers before their token or key was checked, if this tenant calls in that way
     */
    record TenantView(
            List<Member> members,
            List<TenantRefusals.Row> refusals,
            int keptOfALimit,
            List<TenantRefusals.Row> unknown) {
        record Member(@Nullable String team, @Nullable String key) {}
    }

    /** The addresses that were seen in a range, and the warning that a block of it would get. */
    record Range(List<String> addresses, @Nullable String warning) {}

    /** Answers a command that changes nothing. Anything but a {@link UsageExport} is sent as JSON. */
    Object read(String name, Call call) {
        call.token().require(AdminToken.Scope.READ);
        Arguments arguments = call.arguments();
        return switch (name) {
            case "explain" -> explain(arguments.allow(Explanation.ARGUMENTS), call.exchange());
            case "usage", "usage.csv" ->
                billsFromTheStore().export(arguments, counterCommands(), name.endsWith(".csv"));
            case "usage-summary" ->
                billsFromTheStore().summary(arguments.allow(UsageSummary.ARGUMENTS), counterCommands());
            case "tenant" -> tenant(arguments.allow("tenant"));
            case "counter" ->
                counters()
                        .readIfPossible(
                                List.of(counterCommands().withId(arguments.allow("counter tenant team key plan"))))
                        .get(0);
            case "addresses" -> addressesIn(callerArguments.get().range(arguments.allow("ip")));
            case "tenants" -> search(arguments.allow("search most"));
            case "interventions" -> interventions().inForce();
            case "top" -> registry.top();
            case "status" ->
                registry.status(
                        bills.findings(interventionSync.isStoreSilent()),
                        storeWarnings.current(),
                        bills.undeliveredEvents());
            default ->
                throw AdminException.unknown(
                        "command",
                        name,
                        List.of(
                                "explain",
                                "usage",
                                "usage.csv",
                                "usage-summary",
                                "counter",
                                "tenant",
                                "addresses",
                                "tenants",
                                "interventions",
                                "top",
                                "status"));
        };
    }

    Object change(String name, Call call) {
        call.token().require(name.equals("forget") ? AdminToken.Scope.FORGET : AdminToken.Scope.OPERATE);
        return switch (name) {
            case "reset" -> reset(call);
            case "override" -> interventions().override(call, counterCommands());
            case "block" -> interventions().block(call, callerArguments.get());
            case "lift" -> interventions().lift(call);
            case "restore" -> interventions().restore(call);
            case "forget" -> forget(call);
            case "restore-usage" -> bills.restore(call);
            case "acknowledge-loss" -> bills.acknowledge(call);
            default ->
                throw AdminException.unknown(
                        "command",
                        name,
                        List.of(
                                "reset",
                                "override",
                                "block",
                                "lift",
                                "restore",
                                "forget",
                                "restore-usage",
                                "acknowledge-loss"));
        };
    }

    private Explanation explain(Arguments arguments, ServerWebExchange exchange) {
        CallerArguments known = callerArguments.get();
        if (arguments.has("action")) {
            return Explanation.of(arguments, known, counters(), null, List.of(LimitChain.WHOLE_POLICY));
        }
        Route route = routes.find(arguments, new SyntheticRequest(arguments, known.address(arguments)), exchange);
        return Explanation.of(
                arguments,
                known,
                counters(),
                route.getId(),
                RouteChains.of(route).all());
    }

    private Range addressesIn(IPAddress range) {
        return new Range(registry.top().addressesIn(range), InterventionArguments.warningFor(range));
    }

    private List<Match> search(Arguments arguments) {
        String text = requireNonNullElse(arguments.get("search"), "").toLowerCase(Locale.ROOT);
        Comparator<String> order =
                Comparator.comparing((String name) -> !name.startsWith(text)).thenComparing(name -> name);
        int most = arguments.most(USUAL_MATCHES);
        Map<String, String> plans = new HashMap<>(elsewhere.search(name -> name.contains(text), order, most));
        callerArguments
                .get()
                .policy()
                .tenants()
                .forEach(tenant ->
                        plans.compute(tenant.name(), (name, seen) -> tenant.plan() == null ? seen : tenant.plan()));
        return plans.keySet().stream()
                .filter(name -> name.contains(text))
                .sorted(order)
                .limit(most)
                .map(name -> new Match(name, requireNonNull(plans.get(name))))
                .toList();
    }

    private Forgotten forget(Call call) {
        if (invalidations == null) {
            throw new AdminException(
                    HttpStatus.NOT_FOUND,
                    "This gateway looks up no keys. To revoke a key in a file, take it out of the file");
        }
        Arguments arguments = call.arguments().allow("tenant key-hash reason");
        if (arguments.has("tenant") == arguments.has("key-hash")) {
            throw AdminException.wrongUsage("Say what to forget: either --tenant or --api-key");
        }
        String tenant = arguments.has("tenant") ? arguments.require("tenant").toLowerCase(Locale.ROOT) : null;
        boolean shared = invalidations.post(
                new KeyInvalidations.Invalidation(tenant, tenant == null ? CallerArguments.keyHash(arguments) : null));
        Audit.write("forget", call, shared ? "on every replica" : "on this replica only");
        String note = !shared
                ? "The store does not answer, so only one replica has heard. Run this again when it is back."
                : tenant != null && elsewhere.tenant(tenant) == null
                        ? "No key of that tenant has been seen. If you expected otherwise, check the spelling."
                        : null;
        return new Forgotten(tenant, shared, note);
    }

    private List<CounterView> reset(Call call) {
        List<CounterRef> counterRefs =
                counterCommands().toReset(call.arguments().allow(CallerArguments.ARGUMENTS + " counter limit reason"));
        try {
            List<CounterView> cleared = counters().clear(counterRefs);
            Audit.write(
                    "reset",
                    call,
                    cleared.stream()
                            .map(view -> view.title() + " had used "
                                    + requireNonNull(view.figures()).used()
                                    + (CounterView.WAS_REFUSING.equals(view.note()) ? " and " + view.note() : ""))
                            .toList());
            Flux.fromIterable(counterRefs)
                    .mapNotNull(CounterRef::charge)
                    .concatMap(quotaWatch::wasReset)
                    .blockLast();
            return cleared;
        } catch (StoreException e) {
            Audit.write("reset", call, "the store failed, and may have taken part of it");
            throw e;
        }
    }

    private InterventionCommands interventions() {
        return new InterventionCommands(interventionSync, clock);
    }

    /** Its keys and teams are left out if it is not known, since what has refused it may be all there is. */
    private TenantView tenant(Arguments arguments) {
        String name = arguments.require("tenant").toLowerCase(Locale.ROOT);
        List<Caller> members = List.of();
        boolean hasKeysInAFile = false;
        try {
            CallerArguments known = callerArguments.get();
            hasKeysInAFile = !known.policy().keyIdsOf(name).isEmpty();
            members = known.callers(arguments);
        } catch (AdminException unknown) {
            // Its refusals are still shown.
        }
        Map<String, List<TenantRefusals.Row>> refusals =
                registry.refusalsOf(hasKeysInAFile ? List.of(name) : List.of(name, TenantRefusals.NO_TENANT));
        return new TenantView(
                members.stream()
                        .filter(member -> member.key() != null || member.team() != null)
                        .map(member -> new TenantView.Member(member.team(), member.key()))
                        .toList(),
                requireNonNull(refusals.get(name)),
                TenantRefusals.MAX_COUNTERS_OF_A_LIMIT,
                refusals.getOrDefault(TenantRefusals.NO_TENANT, List.of()));
    }

    private BillCommands billsFromTheStore() {
        elsewhere.requireTheStore();
        return bills;
    }

    private Counters counters() {
        return new Counters(limiter, interventionSync.current(), defaultMode, clock.instant());
    }

    private CounterCommands counterCommands() {
        return new CounterCommands(callerArguments.get(), counters(), routes.inlineLimits());
    }
}
