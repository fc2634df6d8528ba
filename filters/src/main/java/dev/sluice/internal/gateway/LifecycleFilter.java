package dev.sluice.internal.gateway;

import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.address.RawRequest;
import dev.sluice.internal.body.BodyReader;
import dev.sluice.internal.body.ModelRequestReader;
import dev.sluice.internal.caller.Callers;
import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.QuotaHeaders;
import dev.sluice.internal.time.TimeSource;
import io.netty.channel.Channel;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.Ordered;
import org.springframework.web.ErrorResponse;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.util.context.Context;

/** The outermost filter. It gives each request its lifecycle, and reports to that how the rest of the chain ends. */
public record LifecycleFilter(
        Engine engine,
        ClientAddresses addresses,
        Callers callers,
        BodyReader bodies,
        ModelRequestReader modelRequests,
        QuotaHeaders headers,
        TimeSource clock,
        @Nullable AccessLog log)
        implements WebFilter, Ordered {

    /** A filter whose requests go through another engine, and are in no access log. */
    public LifecycleFilter under(Engine other) {
        return new LifecycleFilter(other, addresses, callers, bodies, modelRequests, headers, clock, null);
    }

    /** A client that leaves does not cancel the chain. The lifecycle does that, once nothing has to outlive the client. */
    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        return Mono.create(sink -> {
            ExchangeAdapter adapter = new ExchangeAdapter(this, exchange);
            ServerWebExchange tapped = new ResponseTap(adapter, exchange).tapped();
            sink.onCancel(adapter.lifecycle()::clientLeft);
            adapter.run(Mono.defer(() -> chain.filter(tapped))
                    .subscribe(
                            null,
                            error -> failed(adapter, error, sink),
                            () -> {
                                completed(adapter);
                                sink.success();
                            },
                            Context.of(sink.contextView())));
        });
    }

    /** In a host app, Gateway's filters are done with a WebSocket's handshake long before it closes. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private static void completed(ExchangeAdapter adapter) {
        Channel socket = RawRequest.webSocketOf(adapter.exchange().getRequest());
        if (socket == null) {
            adapter.lifecycle().completed();
        } else {
            socket.closeFuture().addListener(closed -> adapter.lifecycle().completed());
        }
    }

    private static void failed(ExchangeAdapter adapter, Throwable error, MonoSink<Void> sink) {
        RequestLifecycle lifecycle = adapter.lifecycle();
        if (!adapter.isConnected()) {
            lifecycle.end(EndReason.CLIENT_LEFT);
            sink.success();
            return;
        }
        if (adapter.exchange().getResponse().isCommitted()) {
            lifecycle.end(EndReason.UPSTREAM);
        } else {
            lifecycle.failed(NestedExceptionUtils.getMostSpecificCause(error) instanceof UncountableRequestException
                    || (error instanceof ErrorResponse response
                            && response.getStatusCode().is4xxClientError()));
            // The error's response is written further out, and never if the client leaves first.
            adapter.endIfClientLeaves();
        }
        sink.error(error);
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    /** Spring asks for this on every request, and a record's own would print all that it holds. */
    @Override
    public String toString() {
        return "LifecycleFilter";
    }
}
