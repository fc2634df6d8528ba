package dev.sluice.edge.upstream;

import dev.sluice.edge.downstream.EdgeResponse;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufHolder;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.InvalidMediaTypeException;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.channel.ChannelOperations;
import reactor.netty.http.client.HttpClientResponse;

/** Passes on the body of the upstream's response, once the route's filters have seen its head. */
record ResponseFilter(List<MediaType> streamingTypes) implements GatewayFilter {

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        return next.filter(exchange).then(Mono.defer(() -> write(exchange))).doFinally(signal -> {
            // One whose response was not read to its end cannot be used again.
            if (exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR)
                            instanceof ChannelOperations<?, ?> upstream
                    && !upstream.isInboundDisposed()) {
                upstream.dispose();
            }
        });
    }

    private Mono<Void> write(ServerWebExchange exchange) {
        Connection upstream = exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR);
        ServerHttpResponse response = exchange.getResponse();
        if (upstream == null || response.isCommitted()) {
            return Mono.empty();
        }
        HttpClientResponse answer = exchange.getRequiredAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR);
        EdgeResponse edge = EdgeResponse.of(exchange);
        edge.request().receiveFrom(upstream);
        if (answer.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS)) {
            return WebSockets.tunnel(edge, upstream);
        }
        Redirects.pointAtTheGateway(exchange, answer, edge.netty().responseHeaders());
        NettyDataBufferFactory buffers = (NettyDataBufferFactory) response.bufferFactory();
        Flux<DataBuffer> body = upstream.inbound()
                .receiveObject()
                .map(part -> buffers.wrap(
                        (part instanceof ByteBufHolder holder ? holder.content() : (ByteBuf) part).retain()));
        if (answer.responseHeaders().contains(HttpHeaderNames.CONTENT_LENGTH)
                && answer.version().majorVersion() == 1) {
            return response.writeWith(body);
        }
        edge.setTrailers(answer.trailerHeaders());
        // Spring would keep the head of a stream back until its first byte.
        body = body.startWith(buffers.wrap(Unpooled.EMPTY_BUFFER));
        return isStream(answer) ? response.writeAndFlushWith(body.map(Mono::just)) : response.writeWith(body);
    }

    /** Filters that keep or change a whole body tell a stream by the way in which it is written. */
    private boolean isStream(HttpClientResponse answer) {
        try {
            MediaType type = MediaType.parseMediaType(answer.responseHeaders().get(HttpHeaderNames.CONTENT_TYPE, ""));
            return streamingTypes.stream().anyMatch(type::isCompatibleWith);
        } catch (InvalidMediaTypeException none) {
            return false;
        }
    }
}
