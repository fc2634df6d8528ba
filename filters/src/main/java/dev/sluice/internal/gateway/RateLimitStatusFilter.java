package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.Reading;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.algorithm.Mode;
import dev.sluice.internal.lifecycle.Decider;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Endpoint;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.response.JsonResponse;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Admits a request under the IP layer, and tells its caller where it stands with each limit of the policy that is its own. */
public record RateLimitStatusFilter(RateLimiter limiter, TimeSource clock, int order)
        implements GatewayFilter, Ordered {
    /** The most counters that are read. Otherwise one request could make the store read hundreds of counters. */
    private static final int MAX_READ = 20;

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        return ExchangeAdapter.step(
                exchange, adapter -> adapter.limit(this, route.getId(), LimitChain.STATUS, false, this::send));
    }

    /** It comes after the route's own filters of the same order, so that those see the request too. */
    @Override
    public int getOrder() {
        return order + 1;
    }

    private Mono<Void> send(ServerWebExchange exchange) {
        ExchangeAdapter adapter = ExchangeAdapter.of(exchange);
        Decider decider = requireNonNull(adapter.lifecycle().decider());
        Caller caller = decider.caller();
        Request request = adapter.request();
        List<String> wanted = request.queryParameters("limit");
        List<Limit> limits = new ArrayList<>(
                decider.policy().limitsOf(caller, decider.interventions().overriding(caller, clock.now())));
        limits.removeIf(limit -> limit.quota().shadow()
                || limit.isMeter()
                || Boolean.TRUE.equals(limit.hidden())
                || !limit.concerns(caller)
                || limit.coverage().isExempt(request.address(), caller)
                || !(wanted.isEmpty() || wanted.contains(limit.name())));
        decider.interventions().override(limits, caller, clock.now());
        decider.policy().align(limits, caller);
        limits.sort(Comparator.comparing(limit -> !limit.coverage().hasEveryEndpoint()));
        AtomicInteger read = new AtomicInteger();
        return Flux.fromIterable(limits)
                .flatMapSequential(limit -> isOwn(limit, request, caller) && read.incrementAndGet() <= MAX_READ
                        ? limiter.inspect(Charge.of(limit, request, caller))
                                .map(result -> describe(limit, result))
                                .onErrorReturn(describe(limit, null))
                        : Mono.just(describe(limit, null)))
                .collectList()
                .transform(adapter.lifecycle().loop()::resume)
                .flatMap(described -> {
                    Map<String, Object> body = new LinkedHashMap<>();
                    body.put("tenant", caller.tenant());
                    body.put("plan", caller.plan());
                    if (caller.team() != null) {
                        body.put("team", caller.team());
                    }
                    body.put("limits", described);
                    return JsonResponse.send(exchange, HttpStatus.OK, MediaType.APPLICATION_JSON, body);
                });
    }

    /** Whether the caller may see this counter, and this request tells which it is. */
    private static boolean isOwn(Limit limit, Request request, Caller caller) {
        return !limit.isHidden()
                && !limit.countsByBody()
                && limit.by().stream().noneMatch(By::isWhatIsCalled)
                && Subjects.byAddress(limit, request, caller).stream()
                        .noneMatch(by -> by.kind().isNamed());
    }

    private static Map<String, Object> describe(Limit limit, @Nullable StoreResult result) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("name", limit.name());
        fields.put("rule", limit.inWords());
        fields.put("by", limit.by().stream().map(By::toString).toList());
        if (!limit.coverage().hasEveryEndpoint()) {
            fields.put(
                    "match",
                    limit.coverage().match().stream().map(Endpoint::toString).toList());
        }
        if (limit.quota().mode() == Mode.SOFT) {
            fields.put("soft", true);
        }
        fields.put("limit", limit.cost().decimal(limit.quota().capacity()));
        if (result != null) {
            Reading reading = result.readings().get(0);
            fields.put("used", limit.cost().decimal(result.used()));
            fields.put("remaining", limit.cost().decimal(reading.remaining()));
            if (!limit.quota().isInFlight() && !limit.quota().isLifetime()) {
                fields.put("reset", Waits.seconds(reading.resetMicros()));
            }
        }
        return fields;
    }
}
