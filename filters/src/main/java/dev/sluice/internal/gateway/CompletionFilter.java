package dev.sluice.internal.gateway;

import dev.sluice.internal.identity.RawRequest;
import io.netty.channel.Channel;
import java.util.concurrent.CompletableFuture;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;

/** Notices when a request is over. A filter with a late {@code order} cannot: it is done before the body is written. */
public final class CompletionFilter implements GlobalFilter, Ordered {
    private static final String ATTRIBUTE = CompletionFilter.class.getName();

    /** Keeps a request and its in-flight slots until the result is run, for work that goes on when its client leaves. */
    public static Runnable putOff(ServerWebExchange exchange) {
        CompletableFuture<Boolean> over = new CompletableFuture<>();
        exchange.getAttributes().put(ATTRIBUTE, over);
        return () -> over.complete(true);
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        return chain.filter(exchange).doFinally(signal -> {
            RequestState state = exchange.getAttribute(RequestState.ATTRIBUTE);
            if (state == null) {
                return;
            }
            CompletableFuture<?> over = signal == SignalType.CANCEL ? exchange.getAttribute(ATTRIBUTE) : null;
            Channel socket = RawRequest.webSocketOf(exchange.getRequest());
            if (over != null) {
                over.thenRun(() -> state.end().complete(false));
            } else if (socket != null) {
                socket.closeFuture().addListener(closed -> state.end().complete(true));
            } else {
                state.end().complete(signal == SignalType.ON_COMPLETE);
            }
        });
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
