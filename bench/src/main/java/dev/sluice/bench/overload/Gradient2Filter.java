package dev.sluice.bench.overload;

import com.netflix.concurrency.limits.Limiter;
import com.netflix.concurrency.limits.limit.Gradient2Limit;
import com.netflix.concurrency.limits.limiter.SimpleLimiter;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;

/** Netflix's Gradient2 with its defaults, in a default gateway. Each route has a limiter, and stands for one replica. */
public final class Gradient2Filter implements GlobalFilter, Ordered {

    private final Map<String, Limiter<String>> limiters = new ConcurrentHashMap<>();

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        return limiters.computeIfAbsent(
                        route.getId(),
                        id -> SimpleLimiter.newBuilder()
                                .limit(Gradient2Limit.newDefault())
                                .build())
                .acquire(route.getId())
                .map(listener -> chain.filter(exchange).doFinally(signal -> {
                    if (signal == SignalType.ON_COMPLETE) {
                        listener.onSuccess();
                    } else {
                        listener.onDropped();
                    }
                }))
                .orElseGet(() -> {
                    exchange.getResponse().setStatusCode(HttpStatus.SERVICE_UNAVAILABLE);
                    return exchange.getResponse().setComplete();
                });
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
