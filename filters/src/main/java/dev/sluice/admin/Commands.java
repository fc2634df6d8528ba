package dev.sluice.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.filter.Enforcer;
import dev.sluice.filter.PolicySource;
import dev.sluice.intervene.Intervention;
import dev.sluice.intervene.Noticeboard;
import dev.sluice.policy.FailureMode;
import dev.sluice.policy.Policy;
import dev.sluice.policy.Tenant;
import dev.sluice.store.Operation;
import dev.sluice.store.StoreException;
import dev.sluice.store.Verdict;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Carries out each call of the admin API. */
public final class Commands {
    private static final int MOST_MATCHES = 20;

    /** A tenant that a search has found. */
    record Match(String tenant, String plan) {}

    private final Supplier<Parties> parties;
    private final Function<Operation.Inspect, Mono<Verdict>> store;
    private final Routes routes;
    private final Noticeboard noticeboard;
    private final Fleet fleet;
    private final FormerKeys formerKeys;
    private final FailureMode defaultMode;

    public Commands(
            PolicySource policies,
            Function<Policy, Parties> parties,
            Function<Operation.Inspect, Mono<Verdict>> store,
            Routes routes,
            Noticeboard noticeboard,
            Fleet fleet,
            FormerKeys formerKeys,
            FailureMode defaultMode) {
        this.parties = () -> {
            Policy policy = policies.current();
            if (policy == null) {
                throw new AdminException(
                        HttpStatus.SERVICE_UNAVAILABLE, "This replica has no policy yet; `sluice status` says why");
            }
            return parties.apply(policy);
        };
        this.store = store;
        this.routes = routes;
        this.noticeboard = noticeboard;
        this.fleet = fleet;
        this.formerKeys = formerKeys;
        this.defaultMode = defaultMode;
    }

    /** Text is CSV, and anything else is sent as JSON. */
    Object read(String name, Call call) {
        Arguments arguments = call.arguments();
        return switch (name) {
            case "explain" -> explain(arguments.allow(Explanation.ARGUMENTS), call.exchange());
            case "usage" -> usage(arguments);
            case "usage.csv" -> UsageCsv.of(usage(arguments));
            case "tenants" -> search(arguments.allow("search"));
            case "interventions" -> inForce();
            case "top" -> fleet.top();
            case "status" -> fleet.status();
            default ->
                throw AdminException.unknown(
                        "command",
                        name,
                        List.of("explain", "usage", "usage.csv", "tenants", "interventions", "top", "status"));
        };
    }

    Object change(String name, Call call) {
        Arguments arguments = call.arguments();
        return switch (name) {
            case "reset" -> reset(call);
            case "override" ->
                post(
                        name,
                        call,
                        Orders.override(
                                arguments.allow("tenant plan limit to for reason"),
                                counterCommands(),
                                call.operator()));
            case "block" ->
                post(
                        name,
                        call,
                        Orders.block(
                                arguments.allow("ip tenant key key-hash plan for reason"),
                                parties.get(),
                                call.operator()));
            case "lift" -> lift(call);
            default -> throw AdminException.unknown("command", name, List.of("reset", "override", "block", "lift"));
        };
    }

    private Explanation explain(Arguments arguments, ServerWebExchange exchange) {
        Parties known = parties.get();
        Route route = routes.find(arguments, new ImaginedRequest(arguments, known.address(arguments)), exchange);
        return Explanation.of(arguments, known, counters(), route.getId(), Enforcer.chainsOf(route));
    }

    private List<CounterView> usage(Arguments arguments) {
        return counterCommands().usage(arguments.allow(Parties.ARGUMENTS + " limit period"), formerKeys.all());
    }

    private List<Match> search(Arguments arguments) {
        String text = requireNonNullElse(arguments.get("search"), "").toLowerCase(Locale.ROOT);
        return parties.get().policy().tenants().stream()
                .filter(tenant -> tenant.name().contains(text))
                .sorted(Comparator.comparing((Tenant tenant) -> !tenant.name().startsWith(text))
                        .thenComparing(Tenant::name))
                .limit(MOST_MATCHES)
                .map(tenant -> new Match(tenant.name(), tenant.plan()))
                .toList();
    }

    private List<CounterView> reset(Call call) {
        List<Probe> probes = counterCommands().toReset(call.arguments().allow(Parties.ARGUMENTS + " limit reason"));
        try {
            List<CounterView> cleared = counters().clear(probes);
            Audit.write(
                    "reset",
                    call,
                    cleared.stream()
                            .map(view -> view.title() + " had used "
                                    + requireNonNull(view.figures()).used())
                            .toList());
            return cleared;
        } catch (StoreException e) {
            Audit.write("reset", call, "the store failed, and may have taken part of it");
            throw e;
        }
    }

    private Change post(String action, Call call, Intervention intervention) {
        List<Intervention> others = inForce();
        if (others.size() >= Noticeboard.MOST
                && others.stream().noneMatch(other -> other.id().equals(intervention.id()))) {
            throw new AdminException(
                    HttpStatus.CONFLICT,
                    Noticeboard.MOST
                            + " blocks and overrides are in force, which is the most; lift some, or block a range");
        }
        return audited(action, call, new Change(intervention, noticeboard.post(intervention)));
    }

    private Change lift(Call call) {
        String id = call.arguments().allow("id reason").require("id");
        List<Intervention> all = inForce();
        Intervention found = all.stream()
                .filter(one -> one.id().equalsIgnoreCase(id))
                .findAny()
                .orElseThrow(() -> AdminException.unknown(
                        "block or override",
                        id,
                        all.stream().map(Intervention::id).toList()));
        return audited("lift", call, new Change(found, noticeboard.lift(found)));
    }

    private static Change audited(String action, Call call, Change change) {
        Intervention what = change.intervention();
        Audit.write(action, call, what.inWords() + " until " + what.until() + " (" + what.id() + ")");
        return change;
    }

    /** With what another replica was told a moment ago. */
    private List<Intervention> inForce() {
        noticeboard.share();
        return noticeboard.current().inForce();
    }

    private Counters counters() {
        return new Counters(store, noticeboard.current(), defaultMode);
    }

    private CounterCommands counterCommands() {
        return new CounterCommands(parties.get(), counters(), routes.inlineLimits());
    }
}
