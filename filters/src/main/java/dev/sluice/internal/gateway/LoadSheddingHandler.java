package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.overload.CountedLog;
import dev.sluice.internal.shedding.Gate;
import dev.sluice.internal.shedding.GateSettings;
import dev.sluice.internal.shedding.Upstreams;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Gives routes the {@link Gate}s of their upstreams, and takes requests through those. */
public record LoadSheddingHandler(Upstreams upstreams, MeterRegistry meters, CountedLog log) {

    /** Sets up the routes' gates. It throws if routes to one upstream have different arguments. */
    public void configureGates(List<Route> routes) {
        Map<String, GateSettings> settings = new HashMap<>();
        for (Route route : routes) {
            LoadSheddingFilter filter = RouteChains.of(route).shedding();
            Gate gate = filter == null ? null : configureGate(route, filter.settings());
            if (gate != null
                    && !settings.computeIfAbsent(gate.upstream(), first -> gate.settings())
                            .equals(gate.settings())) {
                throw new SetupException(RouteChains.describe(route.getId()) + ", " + filter + ": routes to "
                        + gate.upstream() + " share one queue, so give them all the same arguments");
            }
        }
    }

    /** Null for a route that only forwards to another, which has the upstream. */
    @Nullable
    Gate configureGate(Route route, GateSettings settings) {
        if ("forward".equals(route.getUri().getScheme())) {
            return null;
        }
        Gate gate = upstreams.gateOf(route.getUri());
        gate.configure(settings);
        return gate;
    }

    Mono<Void> handle(Route route, Gate gate, ServerWebExchange exchange, GatewayFilterChain next) {
        return ExchangeAdapter.step(
                exchange,
                adapter -> adapter.lifecycle()
                        .enter(
                                route.getId(),
                                gate,
                                () -> meters.counter(
                                                "sluice.shadow.sheds",
                                                "route",
                                                route.getId(),
                                                "plan",
                                                requireNonNull(adapter.lifecycle()
                                                                .decider())
                                                        .caller()
                                                        .plan())
                                        .increment())
                        .map(decision -> {
                            int max = gate.settings().max();
                            if (decision instanceof Decision.Shed) {
                                log.warn("Requests to " + gate.upstream() + " were shed"
                                        + (max == GateSettings.DEFAULTS.max() ? "" : "; its max is " + max));
                            }
                            return adapter.refusalOf(decision).send(exchange);
                        })
                        .defaultIfEmpty(Mono.defer(() -> next.filter(exchange)))
                        .flatMap(Function.identity()));
    }
}
