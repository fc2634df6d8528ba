package dev.sluice.edge.upstream;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.edge.backpressure.Loops;
import dev.sluice.edge.downstream.EdgeResponse;
import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.response.Refusal;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import java.util.Map;
import org.springframework.cloud.gateway.config.WebsocketProperties;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.client.HttpClientResponse;

/** Leaves a WebSocket's handshake to the client and the upstream, and then passes their bytes on without reading them. */
@SuppressWarnings("FutureReturnValueIgnored")
public final class WebSockets {

    static final Refusal FORBIDDEN =
            Refusal.plain(HttpStatus.FORBIDDEN, Map.of(), "Pages of this origin may not open a WebSocket here.");

    private final CorsConfiguration origins = new CorsConfiguration();
    private final ClientAddresses addresses;

    public WebSockets(WebsocketProperties properties, ClientAddresses addresses) {
        this.addresses = addresses;
        origins.setAllowedOrigins(properties.getAllowedOrigins());
        origins.setAllowedOriginPatterns(properties.getAllowedOriginPatterns());
    }

    static boolean isHandshake(ServerHttpRequest request) {
        return "websocket".equalsIgnoreCase(request.getHeaders().getUpgrade())
                && request.getMethod().equals(HttpMethod.GET)
                && !BodyBuffer.hasBody(request);
    }

    /** Gateway's own check, except that a site's own pages pass behind a balancer that ends TLS or changes the host. */
    boolean isFromAForbiddenOrigin(ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        if (!isHandshake(request) || !CorsUtils.isCorsRequest(request)) {
            return false;
        }
        String origin = request.getHeaders().getOrigin();
        String forwarded =
                addresses.of(exchange).throughProxy() ? request.getHeaders().getFirst("X-Forwarded-Host") : null;
        String host = requireNonNullElse(forwarded, request.getURI().getRawAuthority());
        return !("https://" + Redirects.withoutDefaultPort(host)).equalsIgnoreCase(origin)
                && origins.checkOrigin(origin) == null;
    }

    static boolean isAccepted(HttpClientResponse answer) {
        return answer.responseHeaders().contains(HttpHeaderNames.UPGRADE, HttpHeaderValues.WEBSOCKET, true);
    }

    static void addUpgrade(io.netty.handler.codec.http.HttpHeaders headers) {
        headers.set(HttpHeaders.CONNECTION, "Upgrade").set(HttpHeaders.UPGRADE, HttpHeaderValues.WEBSOCKET);
    }

    /** Sends the upstream's 101, and completes when the client's connection is closed. */
    static Mono<Void> tunnel(EdgeResponse response, Connection upstream) {
        addUpgrade(response.netty().responseHeaders());
        Channel client = response.request().channel();
        return response.setComplete()
                .then(Mono.create(closed -> Loops.run(client, () -> {
                    if (!client.isActive()) {
                        closed.success();
                        return;
                    }
                    response.netty().sendHeaders().then().onErrorComplete().subscribe();
                    response.request().switchProtocols(upstream.channel());
                    upstream.inbound()
                            .receive()
                            .onErrorComplete()
                            .subscribe(
                                    bytes -> client.writeAndFlush(bytes.retain()),
                                    null,
                                    () -> closeOnceWritten(client));
                    client.closeFuture().addListener(unused -> closed.success());
                })));
    }

    private static void closeOnceWritten(Channel channel) {
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
    }
}
