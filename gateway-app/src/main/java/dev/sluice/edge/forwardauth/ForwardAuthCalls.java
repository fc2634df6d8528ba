package dev.sluice.edge.forwardauth;

import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.response.Dialect;
import dev.sluice.internal.response.Refusal;
import io.netty.channel.ChannelHandler;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Turns a proxy's call into the request of its client, and lets only trusted proxies call. */
public final class ForwardAuthCalls {

    private static final String HOST = "X-Forwarded-Host";
    private static final String PING = "/ping";

    private final Dialect dialect;
    private final ClientAddresses addresses;
    private final CountedLog log;
    private final ChannelHandler refusals;

    ForwardAuthCalls(Dialect dialect, ClientAddresses addresses, CountedLog log) {
        this.dialect = dialect;
        this.addresses = addresses;
        this.log = log;
        this.refusals = new RefusalEncoder(dialect);
    }

    /** Puts the client's target and host in the call's place, before anything has read those. */
    public void translate(HttpRequest head) {
        String targetHeader = dialect.targetHeader();
        if (targetHeader != null) {
            head.setUri(head.headers().get(targetHeader, head.uri()));
            head.headers().set(HttpHeaderNames.HOST, head.headers().get(HOST, ""));
        }
    }

    /** The handler that a call's answer has to pass. */
    public ChannelHandler refusals() {
        return refusals;
    }

    /** The first step of a call. As a bean of the type {@code WebFilter}, it would guard the management port too. */
    public Mono<Void> filter(ServerWebExchange call, WebFilterChain next) {
        ServerWebExchange exchange =
                call.mutate().request(withTheClientsMethod(call.getRequest())).build();
        if (!addresses.of(call).throughProxy()) {
            return refuse(HttpStatus.FORBIDDEN, "Only the proxies in sluice.trusted-proxies may ask.", exchange);
        }
        if (isHealthCheck(call.getRequest())) {
            call.getResponse().setStatusCode(HttpStatus.NO_CONTENT);
            return call.getResponse().setComplete();
        }
        for (String header : new @Nullable String[] {dialect.methodHeader(), dialect.targetHeader()}) {
            if (header != null
                    && call.getRequest().getHeaders().getOrEmpty(header).size() != 1) {
                return refuse(
                        HttpStatus.BAD_REQUEST,
                        "A call from " + dialect + " needs exactly one " + header + ".",
                        exchange);
            }
        }
        return next.filter(exchange);
    }

    /** Whether the proxy only asks if Sluice is there. A call about a client's request to the same path has the target's header. */
    private boolean isHealthCheck(ServerHttpRequest call) {
        String header = dialect.targetHeader();
        return header != null
                && !call.getHeaders().containsHeader(header)
                && call.getPath().value().equals(PING);
    }

    /** The connection keeps the call's own method, or the answer about a HEAD would lack the body that the proxy waits for. */
    private ServerHttpRequest withTheClientsMethod(ServerHttpRequest call) {
        String header = dialect.methodHeader();
        String name = header == null ? null : call.getHeaders().getFirst(header);
        HttpMethod method = name == null ? call.getMethod() : HttpMethod.valueOf(name);
        return new ServerHttpRequestDecorator(call) {
            @Override
            public HttpMethod getMethod() {
                return method;
            }
        };
    }

    private Mono<Void> refuse(HttpStatus status, String detail, ServerWebExchange exchange) {
        log.warn("A forward-auth call was refused: " + detail);
        return Refusal.plain(status, Map.of(), detail).send(exchange);
    }
}
