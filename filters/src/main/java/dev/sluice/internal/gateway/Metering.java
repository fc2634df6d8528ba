package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.limiter.Permit;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.metering.Meter;
import dev.sluice.internal.observability.TokenMeters;
import dev.sluice.internal.observability.UsageEvent;
import dev.sluice.internal.policy.Cost;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.springframework.web.server.ServerWebExchange;

/** Puts a {@link Meter} on a request that has a cost in its response's body. One meter serves all of its chains. */
public final class Metering {

    private final RateLimiter limiter;
    private final TokenMeters metrics;

    public Metering(RateLimiter limiter, TokenMeters metrics) {
        this.limiter = limiter;
        this.metrics = metrics;
    }

    /**
     * Gives what makes the exchange to go on with. Apply that last, so that nothing holds the response back from the meter.
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    UnaryOperator<ServerWebExchange> start(ServerWebExchange exchange, RequestState state, Plan plan, Permit permit) {
        if (!RequestOutcome.canChangeAny(plan.charges())
                || plan.charges().stream()
                        .noneMatch(charge -> charge.limit().cost().isMetered())) {
            return UnaryOperator.identity();
        }
        Meter known = state.meter();
        Meter meter = known != null ? known : new Meter(exchange, state.raw(), limiter);
        meter.add(permit, plan.charges());
        state.setMeter(meter);
        state.end().thenRun(meter::settle);
        UnaryOperator<ServerWebExchange> watch = known != null ? UnaryOperator.identity() : meter::watch;
        boolean hasTokens =
                plan.charges().stream().anyMatch(charge -> charge.limit().cost() instanceof Cost.PerToken);
        if (!hasTokens || !meter.countTokensOf(requireNonNull(state.modelRequest()))) {
            return watch;
        }
        Supplier<UsageEvent> event = () ->
                new UsageEvent(plan.caller(), state.policy().platform().prices(), meter.usage(), meter.isEstimate());
        exchange.getAttributes().put(UsageEvent.ATTRIBUTE, event);
        meter.whenSettled().thenRun(() -> metrics.count(event.get()));
        return next -> watch.apply(meter.askForUsage(next));
    }
}
