package dev.sluice.edge.route;

import dev.sluice.edge.downstream.EdgeResponse;
import java.util.ArrayList;
import java.util.List;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.server.reactive.HttpHandler;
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

    private final List<WebFilter> filters = new ArrayList<>();
    private final List<WebExceptionHandler> handlers = new ArrayList<>();

    private TrafficHandler() {}

    /**
     * Takes over what the builder has, with the router as the last filter.
     *
     * @param observed whether requests are timed or traced, which takes Spring's own adapter
     */
    public static void install(
            WebHttpHandlerBuilder builder, Router router, DispatcherHandler dispatcher, boolean observed) {
        TrafficHandler handler = new TrafficHandler();
        builder.filter(router)
                .filters(all -> move(all, handler.filters))
                .exceptionHandlers(all -> move(all, handler.handlers))
                .filter(handler::handle)
                .httpHandlerDecorator(springs ->
                        EdgeResponse.inPlaceOfSprings(observed ? springs : handler.inPlaceOf(springs, dispatcher)));
    }

    private HttpHandler inPlaceOf(HttpHandler springs, DispatcherHandler dispatcher) {
        if (!(springs instanceof HttpWebHandlerAdapter adapter) || adapter.getForwardedHeaderTransformer() != null) {
            return springs;
        }
        return (request, response) -> handle(
                        new DefaultServerWebExchange(
                                request,
                                response,
                                adapter.getSessionManager(),
                                adapter.getCodecConfigurer(),
                                adapter.getLocaleContextResolver()),
                        dispatcher::handle)
                .then(Mono.defer(response::setComplete));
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
