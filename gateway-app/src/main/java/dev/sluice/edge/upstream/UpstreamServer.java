package dev.sluice.edge.upstream;

import static java.util.Objects.requireNonNull;

import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.UriComponents;
import org.springframework.web.util.UriComponentsBuilder;
import reactor.netty.http.client.HttpClient;
import reactor.netty.transport.AddressUtils;

/** A server that requests are sent to, with its clients prepared for each event loop. */
final class UpstreamServer {

    private static final Set<String> SCHEMES = Set.of("http", "https", "ws", "wss");

    private record Use(EventLoop loop, HttpClients.Protocol protocol) {}

    private final HttpClients clients;
    private final InetSocketAddress address;
    private final boolean secure;
    private final @Nullable Integer connectTimeout;
    private final Map<Use, HttpClient> prepared = new ConcurrentHashMap<>();

    UpstreamServer(URI url, @Nullable Integer connectTimeout, HttpClients clients) {
        this.clients = clients;
        this.secure = isSecure(url.getScheme());
        // Unlike URI, it takes a host with an underscore, as Compose's service names have.
        UriComponents parts = UriComponentsBuilder.fromUriString(url.toString()).build();
        this.address = AddressUtils.createUnresolved(
                unbracketed(requireNonNull(parts.getHost())), portOr(parts.getPort(), secure));
        this.connectTimeout = connectTimeout;
        Stream.of(HttpClients.Protocol.values()).forEach(protocol -> clients.of(protocol, secure));
    }

    static boolean isHttp(URI url) {
        return url.getScheme() != null
                && SCHEMES.contains(url.getScheme().toLowerCase(Locale.ROOT))
                && url.getRawAuthority() != null;
    }

    static boolean isSecure(String scheme) {
        return scheme.equalsIgnoreCase("https") || scheme.equalsIgnoreCase("wss");
    }

    HttpClient client(EventLoop loop, HttpClients.Protocol protocol) {
        return prepared.computeIfAbsent(new Use(loop, protocol), this::prepare);
    }

    private HttpClient prepare(Use use) {
        HttpClient client =
                clients.on(use.loop(), clients.of(use.protocol(), secure)).remoteAddress(() -> address);
        return connectTimeout == null ? client : client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, connectTimeout);
    }

    private static int portOr(int port, boolean secure) {
        return port >= 0 ? port : secure ? 443 : 80;
    }

    private static String unbracketed(String host) {
        return host.startsWith("[") ? host.substring(1, host.length() - 1) : host;
    }
}
