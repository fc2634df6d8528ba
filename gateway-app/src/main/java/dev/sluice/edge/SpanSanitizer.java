package dev.sluice.edge;

import io.micrometer.common.KeyValues;
import io.micrometer.observation.Observation;
import io.micrometer.tracing.exporter.FinishedSpan;
import io.micrometer.tracing.exporter.SpanFilter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.headers.observation.DefaultGatewayObservationConvention;
import org.springframework.cloud.gateway.filter.headers.observation.GatewayContext;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpMethod;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Keeps clients' text out of spans: the query may hold a key, and a method is a label. */
@ConditionalOnBooleanProperty(GatewayProperties.PREFIX + ".observability.enabled")
final class SpanSanitizer extends DefaultGatewayObservationConvention implements SpanFilter, GlobalFilter, Ordered {
    private static final Set<HttpMethod> METHODS = Set.of(HttpMethod.values());
    private static final String STOPPED = "gateway.observation.stopped";

    @Override
    public KeyValues getLowCardinalityKeyValues(GatewayContext context) {
        KeyValues usual = super.getLowCardinalityKeyValues(context);
        return METHODS.contains(context.getRequest().getMethod()) ? usual : usual.and("http.method", "OTHER");
    }

    /** Setting the events anew drops their attributes, among which a stack trace quotes the whole URL. */
    @Override
    public FinishedSpan map(FinishedSpan span) {
        Map<String, Object> tags = new HashMap<>(span.getTypedTags());
        for (String name : List.of("http.url", "http.uri")) {
            tags.computeIfPresent(name, (unused, url) -> url.toString().replaceAll("\\?.*|;[^/?]*", ""));
        }
        return span.setTypedTags(tags).setEvents(span.getEvents());
    }

    /**
     * Ends a span that got no response. Gateway would miss a client that leaves, and a failure that is answered with
     * 502.
     */
    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        return chain.filter(exchange)
                .doOnError(error -> end(
                        exchange,
                        NestedExceptionUtils.getMostSpecificCause(error)
                                .getClass()
                                .getSimpleName()))
                .doOnCancel(() -> end(exchange, "cancelled"));
    }

    private static void end(ServerWebExchange exchange, String why) {
        if (exchange.getAttributes().remove(ServerWebExchangeUtils.GATEWAY_OBSERVATION_ATTR) instanceof Observation span
                && exchange.getAttribute(STOPPED) == null) {
            span.highCardinalityKeyValue("error.type", why).stop();
        }
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE - 1;
    }
}
