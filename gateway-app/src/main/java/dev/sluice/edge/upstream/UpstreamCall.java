package dev.sluice.edge.upstream;

import dev.sluice.edge.backpressure.BodyWriter;
import dev.sluice.edge.downstream.ClientRequest;
import dev.sluice.edge.downstream.EdgeResponse;
import dev.sluice.edge.downstream.HopByHop;
import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.request.UncountableRequestException;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.AbstractSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.NettyOutbound;
import reactor.netty.channel.AbortedException;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.client.HttpClientRequest;
import reactor.netty.http.client.HttpClientResponse;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * Sends one request to an upstream, and completes when the head of its response is on the exchange.
 *
 * <p>An upstream may close a pooled connection just as it is used again. An idempotent request is then sent once more,
 * on a new connection. Its body is kept for that or, if it is too large, goes on a new connection in the first place.
 */
final class UpstreamCall {

    private static final Set<String> IDEMPOTENT = Set.of("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE");
    private static final int MAX_KEPT = 1024 * 1024;

    private final Proxy proxy;
    private final ServerWebExchange exchange;
    private final EdgeResponse response;
    private final ClientRequest request;
    private final String target;
    private final @Nullable Duration idleTimeout;
    private final boolean hasBody;
    private final boolean asksForWebSocket;
    private final HttpHeaders headers;
    private final HttpClient client;
    private volatile @Nullable UpstreamHandler handler;

    UpstreamCall(
            Proxy proxy,
            ServerWebExchange exchange,
            UpstreamServer origin,
            String target,
            @Nullable Duration idleTimeout) {
        this.proxy = proxy;
        this.exchange = exchange;
        this.response = EdgeResponse.of(exchange);
        this.request = response.request();
        this.target = target;
        this.idleTimeout = idleTimeout;
        this.hasBody = BodyBuffer.hasBody(exchange.getRequest());
        this.asksForWebSocket = WebSockets.isHandshake(exchange.getRequest());
        this.headers = proxy.headers().ofRequest(exchange, request);
        if (hasBody && !headers.contains(HttpHeaderNames.CONTENT_LENGTH)) {
            headers.set(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        }
        HttpClients.Protocol protocol = HttpClients.Protocol.USUAL;
        if (asksForWebSocket) {
            WebSockets.addUpgrade(headers);
            protocol = HttpClients.Protocol.HTTP_1;
        } else if (request.isGrpc()) {
            headers.set(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS);
            protocol = HttpClients.Protocol.HTTP_2;
        }
        this.client = origin.client(request.channel().eventLoop(), protocol);
    }

    Mono<Void> send() {
        ServerHttpRequest sent = exchange.getRequest();
        // A request with a key has been promised that it runs once.
        if (!IDEMPOTENT.contains(sent.getMethod().name()) || request.headers().contains("Idempotency-Key")) {
            return attempt(client, hasBody ? sent.getBody() : null);
        }
        if (!hasBody) {
            return withOneMoreAttempt(null);
        }
        if (sent.getHeaders().getContentLength() > MAX_KEPT) {
            return attempt(HttpClients.singleUse(client), sent.getBody());
        }
        BodyBuffer kept = new BodyBuffer(MAX_KEPT, proxy.buffers().reservation(exchange));
        Flux<DataBuffer> body = kept.replay(response.bufferFactory());
        return kept.read(sent.getBody())
                .then(Mono.defer(() -> kept.failure() == null
                        ? withOneMoreAttempt(body)
                        : attempt(HttpClients.singleUse(client), body)))
                .doFinally(signal -> kept.release());
    }

    private Mono<Void> withOneMoreAttempt(@Nullable Flux<DataBuffer> body) {
        return attempt(client, body)
                .onErrorResume(this::metAStaleConnection, error -> attempt(HttpClients.singleUse(client), body));
    }

    private boolean metAStaleConnection(Throwable error) {
        UpstreamHandler used = handler;
        return used != null
                && used.mayHaveBeenStale()
                && request.channel().isActive()
                && (error instanceof IOException || error instanceof AbortedException);
    }

    /**
     * Sends the request once. It subscribes by itself, with the request's context. Reactor Netty would ask for that
     * twice, through every filter.
     *
     * <p>It runs as a task, after the loop has handled all that epoll reported. Before that, a new socket could get the file
     * descriptor of a closed one, and its events.
     */
    private Mono<Void> attempt(HttpClient through, @Nullable Flux<DataBuffer> body) {
        return Mono.create(done -> {
            Disposable.Swap call = Disposables.swap();
            done.onCancel(call);
            request.channel().eventLoop().execute(() -> {
                if (!call.isDisposed()) {
                    call.update(Flux.defer(() -> through.request(HttpMethod.valueOf(
                                            exchange.getRequest().getMethod().name()))
                                    .uri(target)
                                    .send((head, out) -> write(head, out, body))
                                    .responseConnection(this::receive))
                            .subscribe(
                                    null,
                                    done::error,
                                    done::success,
                                    Context.of(exchange.getAttributeOrDefault(
                                            ServerWebExchangeUtils.GATEWAY_REACTOR_CONTEXT_ATTR,
                                            (ContextView) Context.empty()))));
                }
            });
        });
    }

    private Mono<Void> write(HttpClientRequest head, NettyOutbound out, @Nullable Flux<DataBuffer> body) {
        Channel channel = ((Connection) out).channel();
        UpstreamHandler current = UpstreamHandler.begin(
                channel, request, idleTimeout, proxy.buffers().budget());
        handler = current;
        head.requestHeaders().remove(HttpHeaderNames.TRANSFER_ENCODING);
        for (CharSequence supplied :
                List.of(HttpHeaderNames.HOST, HttpHeaderNames.ACCEPT, HttpHeaderNames.USER_AGENT)) {
            if (headers.contains(supplied)) {
                head.requestHeaders().remove(supplied);
            }
        }
        head.requestHeaders().add(headers);
        if (body != null || asksForWebSocket) {
            current.receiveFrom((Connection) response.netty());
        }
        if (body == null) {
            return Mono.empty();
        }
        // The head does not wait for the body, since the server of a stream may speak first.
        Flux<DataBuffer> headFirst = body.startWith(response.bufferFactory().wrap(new byte[0]));
        return BodyWriter.send(headFirst, out, channel, () -> false).onErrorResume(error -> {
            // A write fails once the upstream has closed, but what it answered before can still be read.
            if (!request.channel().isActive()) {
                current.fail(new UncountableRequestException("The client left before the end of its body."));
            } else if (!(error instanceof IOException)) {
                current.fail(error);
            }
            return Mono.never();
        });
    }

    private Mono<Void> receive(HttpClientResponse answer, Connection connection) {
        int status = answer.status().code();
        if (status == HttpStatus.SWITCHING_PROTOCOLS.value() && !(asksForWebSocket && WebSockets.isAccepted(answer))) {
            connection.dispose();
            return Mono.error(new ProtocolException("It switched to a protocol that was not asked for"));
        }
        if (!HopByHop.hasKnownCoding(answer.responseHeaders())) {
            connection.dispose();
            return Mono.error(new ProtocolException("Its transfer coding was not asked for"));
        }
        Map<String, Object> attributes = exchange.getAttributes();
        attributes.put(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR, answer);
        attributes.put(ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR, connection);
        attributes.put(ServerWebExchangeUtils.CLIENT_RESPONSE_HEADER_NAMES, namesOf(answer.responseHeaders()));
        String type = answer.responseHeaders().get(HttpHeaderNames.CONTENT_TYPE);
        if (StringUtils.hasLength(type)) {
            attributes.put(ServerWebExchangeUtils.ORIGINAL_RESPONSE_CONTENT_TYPE_ATTR, type);
        }
        exchange.getResponse().setStatusCode(HttpStatusCode.valueOf(status));
        proxy.headers()
                .addToResponse(
                        answer.responseHeaders(), exchange, response.netty().responseHeaders());
        return Mono.empty();
    }

    /** The headers' names, worked out lazily: only a retry or a failure reads them. */
    private static Set<String> namesOf(HttpHeaders headers) {
        return new AbstractSet<>() {
            @Override
            public Iterator<String> iterator() {
                return headers.names().iterator();
            }

            @Override
            public int size() {
                return headers.names().size();
            }
        };
    }
}
