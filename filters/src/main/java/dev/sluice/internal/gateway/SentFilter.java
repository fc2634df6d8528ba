package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.metering.BodyEdit;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.response.Refusal;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClientResponse;

/** Follows each attempt to send a request, once that has passed its route's filters. */
public final class SentFilter implements GlobalFilter, Ordered {

    private static final Rejection MISLEADING_PATH =
            new Rejection(400, "This path names a free call or a deployment, but its route leads to another call.");

    private final StreamOptions streamOptions;

    public SentFilter(ExchangeBuffers buffers) {
        this.streamOptions = new StreamOptions(buffers);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        ExchangeAdapter adapter = ExchangeAdapter.of(exchange);
        ModelRequest request = adapter.content.modelRequest();
        if (request != null && request.isMisledTo(exchange.getRequest().getURI().getRawPath())) {
            return Refusal.of(MISLEADING_PATH).send(exchange);
        }
        adapter.attempts.start();
        BodyEdit added = request != null && adapter.hidesUsage() ? request.addedField() : null;
        Mono<Void> attempt = adapter.followed(
                request == null || added == null
                        ? next.filter(exchange)
                        : streamOptions.send(exchange, request, added, next));
        return adapter.lifecycle().mayPause()
                ? attempt.then(Mono.defer(() -> reportTheAnswer(adapter, exchange)))
                : attempt;
    }

    /** Takes the upstream's own status, before a filter changes it or tries again. */
    private static Mono<Void> reportTheAnswer(ExchangeAdapter adapter, ServerWebExchange exchange) {
        HttpClientResponse answer = exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR);
        return answer == null
                ? Mono.empty()
                : adapter.lifecycle()
                        .upstreamAnswered(new RequestOutcome.Response(
                                answer.status().code(), answer.responseHeaders()::getAll, true));
    }

    @Override
    public int getOrder() {
        return RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER;
    }
}
