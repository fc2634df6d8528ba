package dev.sluice.internal.caller;

import dev.sluice.internal.address.RawRequest;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationFilter;
import io.netty.channel.Channel;
import java.net.URI;
import java.util.List;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import org.springframework.web.server.handler.ExceptionHandlingWebHandler;
import reactor.core.publisher.Mono;

/** Keeps the query, which may hold a key, out of what Spring logs of a failed request and out of Gateway's spans. */
public record QueryRedaction(Supplier<List<WebExceptionHandler>> handlers)
        implements WebFilter, Ordered, ObservationFilter {

    private static final Logger log = LoggerFactory.getLogger(QueryRedaction.class);

    /** Has the app's own handlers answer a failure, but shows them the request without its query. */
    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        return chain.filter(exchange).onErrorResume(error -> {
            URI plain = URI.create(withoutQuery(exchange.getRequest().getURI().toString()));
            return new ExceptionHandlingWebHandler(failed -> Mono.error(error), handlers.get())
                    .handle(exchange.mutate()
                            .request(request -> request.uri(plain))
                            .build())
                    .onErrorResume(unanswered -> cutOff(exchange, unanswered));
        });
    }

    @Override
    public Observation.Context map(Observation.Context context) {
        for (String name : List.of("http.uri", "http.url")) {
            KeyValue url = context.getHighCardinalityKeyValue(name);
            if (url != null) {
                context.addHighCardinalityKeyValue(KeyValue.of(name, withoutQuery(url.getValue())));
            }
        }
        return context;
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE + 1;
    }

    /** Ends a response that has begun, as the server would, but without its log line. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private static Mono<Void> cutOff(ServerWebExchange exchange, Throwable error) {
        Channel channel = RawRequest.of(exchange.getRequest()).channel();
        if (channel == null) {
            return Mono.error(error);
        }
        log.debug("A response was cut off by {}", error.getClass().getName());
        channel.close();
        return Mono.empty();
    }

    private static String withoutQuery(String url) {
        return url.split("\\?", 2)[0];
    }

    /** Spring asks for this on every request, and a record's own would print all that it holds. */
    @Override
    public String toString() {
        return "QueryRedaction";
    }
}
