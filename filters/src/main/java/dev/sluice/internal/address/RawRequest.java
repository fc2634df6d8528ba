package dev.sluice.internal.address;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.time.RequestLoop;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerRequest;

/**
 * A request as it came off the socket. Spring's view will not do: on Kubernetes, Boot lets any client overwrite the
 * remote address with a header, and filters rewrite the path.
 *
 * @param peer null if the socket has no IP address
 * @param path not decoded, and without the query
 * @param headers gives each line of a header
 * @param channel null outside Netty, as under a host app's mock server
 */
public record RawRequest(
        @Nullable InetAddress peer,
        String scheme,
        String path,
        Function<String, List<String>> headers,
        @Nullable Channel channel) {

    private static final Pattern AUTHORITY = Pattern.compile("^[^/?#]*://[^/?#]*+");

    public static RawRequest of(ServerHttpRequest request) {
        HttpServerRequest netty = nettyRequest(request);
        if (netty == null) {
            return new RawRequest(
                    ipOf(request.getRemoteAddress()),
                    requireNonNullElse(request.getURI().getScheme(), "http"),
                    request.getPath().value(),
                    request.getHeaders()::getOrEmpty,
                    null);
        }

        return new RawRequest(
                ipOf(netty.connectionRemoteAddress()),
                netty.connectionScheme(),
                pathOf(netty.uri()),
                netty.requestHeaders()::getAll,
                netty instanceof Connection connection ? connection.channel() : null);
    }

    /** The request's own event loop. */
    public RequestLoop loop() {
        return loopOf(channel);
    }

    public static RequestLoop loopOf(@Nullable Channel channel) {
        return channel == null ? RequestLoop.NONE : RequestLoop.of(channel.eventLoop());
    }

    /** A request's connection or HTTP/2 stream; null outside Netty. */
    public static @Nullable Channel channelOf(ServerHttpRequest request) {
        return nettyRequest(request) instanceof Connection connection ? connection.channel() : null;
    }

    /**
     * The connection, if Gateway has made a WebSocket of it. Its filters are then done with the handshake, long before
     * it closes.
     */
    public static @Nullable Channel webSocketOf(ServerHttpRequest request) {
        return nettyRequest(request) instanceof Connection connection && ((HttpServerRequest) connection).isWebsocket()
                ? connection.channel()
                : null;
    }

    private static String pathOf(String target) {
        String path =
                target.startsWith("/") ? target : AUTHORITY.matcher(target).replaceFirst("");
        int end = 0;
        while (end < path.length() && path.charAt(end) != '?' && path.charAt(end) != '#') {
            end++;
        }
        return path.substring(0, end);
    }

    private static @Nullable HttpServerRequest nettyRequest(ServerHttpRequest request) {
        try {
            Object underlying = ServerHttpRequestDecorator.getNativeRequest(request);
            return underlying instanceof HttpServerRequest netty ? netty : null;
        } catch (IllegalArgumentException | IllegalStateException isMock) {
            return null;
        }
    }

    private static @Nullable InetAddress ipOf(@Nullable SocketAddress socket) {
        return socket instanceof InetSocketAddress inet ? inet.getAddress() : null;
    }
}
