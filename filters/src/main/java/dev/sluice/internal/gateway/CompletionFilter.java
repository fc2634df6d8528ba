package dev.sluice.internal.gateway;

import dev.sluice.internal.identity.RawRequest;
import io.netty.channel.Channel;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;

/** Notices when a request is over. A filter with a late {@code order} cannot: it is done before the body is written. */
public final class CompletionFilter implements GlobalFilter, Ordered {
    private static final String ATTRIBUTE = CompletionFilter.class.getName();

    private final AtomicInteger detached = new AtomicInteger();

    /** Keeps a request and its in-flight slots until the result is run, for work that goes on when its client leaves. */
    public static Runnable putOff(ServerWebExchange exchange) {
        CompletableFuture<Boolean> over = new CompletableFuture<>();
        exchange.getAttributes().put(ATTRIBUTE, over);
        return () -> over.complete(true);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        // An error ends it before it is passed on, or the client could have its answer while the slot is still taken.
        return chain.filter(exchange)
                .doOnError(error -> end(exchange, SignalType.ON_ERROR))
                .doFinally(signal -> end(exchange, signal));
    }

    /** Ends the request, or has it end with its WebSocket or its detached work. Only the first end counts. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private void end(ServerWebExchange exchange, SignalType signal) {
        RequestState state = exchange.getAttribute(RequestState.ATTRIBUTE);
        if (state == null) {
            return;
        }
        CompletableFuture<?> over = signal == SignalType.CANCEL ? exchange.getAttribute(ATTRIBUTE) : null;
        Channel socket = RawRequest.webSocketOf(exchange.getRequest());
        if (over != null) {
            detached.incrementAndGet();
            over.thenRun(() -> {
                state.end().complete(false);
                detached.decrementAndGet();
            });
        } else if (socket != null) {
            socket.closeFuture().addListener(closed -> state.end().complete(true));
        } else {
            state.end().complete(signal == SignalType.ON_COMPLETE);
        }
    }

    /** How many requests go on although their clients have left. */
    public int detached() {
        return detached.get();
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
