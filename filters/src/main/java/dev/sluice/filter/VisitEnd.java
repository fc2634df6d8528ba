package dev.sluice.filter;

import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;

/** Notices when a request is over. A filter with a late {@code order} cannot: it is done before the body is written. */
public final class VisitEnd implements GlobalFilter, Ordered {

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        return chain.filter(exchange).doFinally(signal -> {
            Visit visit = exchange.getAttribute(Visit.ATTRIBUTE);
            if (visit != null) {
                visit.end().complete(signal == SignalType.ON_COMPLETE);
            }
        });
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
