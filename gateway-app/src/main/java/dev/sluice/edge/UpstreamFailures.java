package dev.sluice.edge;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.identify.Arrival;
import dev.sluice.respond.Refusal;
import io.netty.channel.Channel;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import reactor.core.publisher.Mono;

/**
 * Answers 502 when an upstream cannot be reached. Spring would answer 500 and log a stack trace for each request, along
 * with its query and any key in that.
 */
final class UpstreamFailures implements WebExceptionHandler, Ordered {

    private static final Logger log = LoggerFactory.getLogger(UpstreamFailures.class);

    private final Cache<String, Boolean> recentlyLogged = Caffeine.newBuilder()
            .maximumSize(1000)
            .expireAfterWrite(Duration.ofSeconds(10))
            .build();

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public Mono<Void> handle(ServerWebExchange exchange, Throwable error) {
        Route route = exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        Channel client = Arrival.of(exchange.getRequest()).channel();
        if (route == null || client == null || error instanceof org.springframework.web.ErrorResponse) {
            return Mono.error(error);
        }
        if (client.isActive() && recentlyLogged.asMap().putIfAbsent(route.getId(), true) == null) {
            log.warn(
                    "Route {} to {} is failing: {}",
                    route.getId(),
                    route.getUri(),
                    NestedExceptionUtils.getMostSpecificCause(error).getClass().getName());
        }
        if (exchange.getResponse().isCommitted()) {
            // Only a broken connection tells the client that what it has is not the whole response.
            client.close();
            return Mono.empty();
        }
        ServerWebExchangeUtils.reset(exchange);
        return Refusal.badGateway().send(exchange);
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
