package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.limiter.Permit;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.metering.Meter;
import dev.sluice.internal.observability.TokenMeters;
import dev.sluice.internal.observability.UsageEvent;
import dev.sluice.internal.policy.Cost;
import java.util.concurrent.CompletableFuture;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Puts a {@link Meter} on a request that has a cost in its response's body. One meter serves all of its chains. */
public final class Metering {

    /** How a request goes on. Take this step last, so that nothing holds the response back from the meter. */
    @FunctionalInterface
    interface Onward {
        Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next);
    }

    static final Onward UNMETERED = (exchange, next) -> next.filter(exchange);

    private final RateLimiter limiter;
    private final TokenMeters metrics;

    public Metering(RateLimiter limiter, TokenMeters metrics) {
        this.limiter = limiter;
        this.metrics = metrics;
    }

    /** From now on the permit is settled when the request ends, whether or not it has gone on. */
    @SuppressWarnings("FutureReturnValueIgnored")
    Onward start(ServerWebExchange exchange, RequestState state, Plan plan, Permit permit) {
        if (plan.charges().stream().noneMatch(charge -> charge.limit().cost().isMetered())) {
            return UNMETERED;
        }
        Meter known = state.meter();
        Meter meter = known != null ? known : new Meter(exchange, state.raw(), limiter);
        state.setMeter(meter);
        meter.add(permit, plan.charges());
        boolean startsCountingTokens =
                plan.charges().stream().anyMatch(charge -> charge.limit().cost() instanceof Cost.PerToken)
                        && meter.countTokensOf(requireNonNull(state.modelRequest()));
        if (startsCountingTokens) {
            CompletableFuture<UsageEvent> event = meter.whenSettled()
                    .thenApply(usage -> new UsageEvent(
                            plan.caller(), state.policy().platform().prices(), usage, meter.isEstimate()));
            exchange.getAttributes().put(UsageEvent.ATTRIBUTE, event);
            event.thenAccept(metrics::count);
        }
        state.end().thenCompose(completed -> meter.whenDrained()).thenRun(meter::settle);
        return (admitted, next) -> {
            ServerWebExchange asking = startsCountingTokens ? meter.askForUsage(admitted) : admitted;
            return known != null ? next.filter(asking) : untilDrained(next.filter(meter.watch(asking)), meter);
        };
    }

    /** The same work, which a client that leaves does not cancel while the meter still reads. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private static Mono<Void> untilDrained(Mono<Void> work, Meter meter) {
        return Mono.create(sink -> {
            Sinks.Empty<Void> stop = Sinks.empty();
            sink.onCancel(() -> meter.whenDrained().thenRun(stop::tryEmitEmpty));
            work.takeUntilOther(stop.asMono())
                    .onErrorComplete(error -> !meter.hasClient())
                    .contextWrite(sink.contextView())
                    .subscribe(null, sink::error, sink::success);
        });
    }
}
