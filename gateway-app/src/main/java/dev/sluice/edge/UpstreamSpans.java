package dev.sluice.edge;

import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.contextpropagation.ObservationThreadLocalAccessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.observation.GatewayContext;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;
import reactor.util.context.ContextView;

/** Starts the span of a call to an upstream, and writes its context into the call's headers. Gateway's own filter copies them first. */
@ConditionalOnBooleanProperty(GatewayProperties.PREFIX + ".observability.enabled")
record UpstreamSpans(ObservationRegistry observations, SpanSanitizer convention) implements HttpHeadersFilter, Ordered {
    @Override
    public HttpHeaders filter(HttpHeaders headers, ServerWebExchange exchange) {
        ContextView request = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_REACTOR_CONTEXT_ATTR);
        Observation span = Observation.createNotStarted(
                        convention, () -> new GatewayContext(headers, exchange.getRequest(), exchange), observations)
                .parentObservation(request.getOrDefault(ObservationThreadLocalAccessor.KEY, null))
                .start();
        exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_OBSERVATION_ATTR, span);
        return headers;
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
