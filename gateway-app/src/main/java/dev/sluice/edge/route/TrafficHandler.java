package dev.sluice.edge.route;

import dev.sluice.edge.downstream.EdgeResponse;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.contextpropagation.ObservationThreadLocalAccessor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.observation.DefaultServerRequestObservationConvention;
import org.springframework.http.server.reactive.observation.ServerHttpObservationDocumentation;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.http.server.reactive.observation.ServerRequestObservationConvention;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import org.springframework.web.server.adapter.DefaultServerWebExchange;
import org.springframework.web.server.adapter.HttpWebHandlerAdapter;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import org.springframework.web.server.handler.ExceptionHandlingWebHandler;
import reactor.core.publisher.Mono;

/**
 * Where a request on the traffic port comes in. It runs the app's web filters and exception handlers as Spring would,
 * but without the steps that Spring wraps around each, since every signal of a request passes through all of its steps.
 */
public final class TrafficHandler {

    private static final ServerRequestObservationConvention CONVENTION =
            new DefaultServerRequestObservationConvention();

    private final List<WebFilter> filters = new ArrayList<>();
    private final List<WebExceptionHandler> handlers = new ArrayList<>();

    private TrafficHandler() {}

    /**
     * Takes over what the builder has, with the router as the last filter.
     *
     * @param observations null unless requests are timed or traced
     */
    public static void install(
            WebHttpHandlerBuilder builder,
            Router router,
            DispatcherHandler dispatcher,
            @Nullable ObservationRegistry observations) {
        TrafficHandler handler = new TrafficHandler();
        builder.filter(router)
                .filters(all -> move(all, handler.filters))
                .exceptionHandlers(all -> move(all, handler.handlers))
                .filter(handler::handle)
                .httpHandlerDecorator(springs -> EdgeResponse.inPlaceOfSprings(
                        handler.inPlaceOf((HttpWebHandlerAdapter) springs, dispatcher, observations)));
    }

    private HttpHandler inPlaceOf(
            HttpWebHandlerAdapter springs, DispatcherHandler dispatcher, @Nullable ObservationRegistry observations) {
        UnaryOperator<ServerHttpRequest> forwarded = springs.getForwardedHeaderTransformer() == null
                ? UnaryOperator.identity()
                : springs.getForwardedHeaderTransformer()::apply;
        return (request, response) -> {
            ServerWebExchange exchange = new DefaultServerWebExchange(
                    forwarded.apply(request),
                    response,
                    springs.getSessionManager(),
                    springs.getCodecConfigurer(),
                    springs.getLocaleContextResolver());
            Mono<Void> handled = handle(exchange, dispatcher::handle).then(Mono.defer(response::setComplete));
            return observations == null ? handled : observed(handled, exchange, observations);
        };
    }

    /** Puts the work under the observation that Spring makes of a server's request. */
    private static Mono<Void> observed(Mono<Void> work, ServerWebExchange exchange, ObservationRegistry observations) {
        var context = new ServerRequestObservationContext(
                exchange.getRequest(), exchange.getResponse(), exchange.getAttributes());
        exchange.getAttributes().put(ServerRequestObservationContext.CURRENT_OBSERVATION_CONTEXT_ATTRIBUTE, context);
        Observation observation = ServerHttpObservationDocumentation.HTTP_REACTIVE_SERVER_REQUESTS.start(
                null, CONVENTION, () -> context, observations);
        return work.doOnError(observation::error)
                .doOnCancel(() -> context.setConnectionAborted(true))
                .doFinally(signal -> observation.stop())
                .contextWrite(inner -> inner.put(ObservationThreadLocalAccessor.KEY, observation));
    }

    private Mono<Void> handle(ServerWebExchange exchange, WebFilterChain dispatcher) {
        return Mono.deferContextual(context -> {
                    // Gateway looks there for the parent of an upstream's span.
                    exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_REACTOR_CONTEXT_ATTR, context);
                    return from(0, dispatcher).filter(exchange);
                })
                .onErrorResume(error ->
                        new ExceptionHandlingWebHandler(failed -> Mono.error(error), handlers).handle(exchange));
    }

    private WebFilterChain from(int index, WebFilterChain end) {
        return index == filters.size() ? end : exchange -> filters.get(index).filter(exchange, from(index + 1, end));
    }

    private static <T> void move(List<T> from, List<T> to) {
        to.addAll(from);
        from.clear();
    }
}
