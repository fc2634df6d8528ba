package dev.sluice.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.CachingRouteLocator;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

@Tag("slow")
class RouteRefreshTest {

    /** Keeps a weak reference to the route of each request. */
    static final class RouteWatch implements GlobalFilter {

        final List<WeakReference<Route>> served = new CopyOnWriteArrayList<>();

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            served.add(new WeakReference<>(exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR)));
            return chain.filter(exchange);
        }
    }

    @Test
    void aRouteThatHasServedARequestIsCollectedAfterARefresh() throws IOException {
        try (TestGateway gateway = new TestGateway()
                .with(RouteWatch.class)
                .route("api", "IpRateLimit=1000/h")
                .start()) {
            CachingRouteLocator routes = gateway.bean(CachingRouteLocator.class);
            for (int i = 0; i < 20; i++) {
                assertThat(gateway.client().status("GET /api")).isEqualTo(200);
                Route before = routes.getRoutes().blockFirst();
                routes.onApplicationEvent(new RefreshRoutesEvent(this));
                await().pollDelay(Duration.ZERO)
                        .untilAsserted(() ->
                                assertThat(routes.getRoutes().blockFirst()).isNotSameAs(before));
            }

            System.gc();

            // A pooled connection may still know its latest request.
            assertThat(gateway.bean(RouteWatch.class).served)
                    .hasSize(20)
                    .filteredOn(route -> route.get() != null)
                    .hasSizeLessThan(5);
        }
    }
}
