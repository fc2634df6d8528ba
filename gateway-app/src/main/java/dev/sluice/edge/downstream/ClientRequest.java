package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.backpressure.Loops;
import dev.sluice.internal.identity.ExchangeBuffers;
import dev.sluice.internal.overload.BufferBudget;
import dev.sluice.internal.response.Refusal;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http2.Http2StreamChannel;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.netty.Connection;

/** A request from its header until its response is written, as its connection knows it. */
public final class ClientRequest implements ConnectionCap.Member {

    /**
     * The most header fields. Tables of headers are slow with more, and no honest client comes near. Node's limit is
     * the same.
     */
    private static final int MAX_HEADERS = 2000;

    private static final int BYTES_PER_HEADER = 160;
    private static final Pattern GRPC = Pattern.compile("(?i)application/grpc([+;].*)?");

    private final RequestHandler handler;
    private final EdgeContext edge;
    private final RequestTarget target;
    private final HttpRequest head;
    private final int size;
    private final long since = System.nanoTime();
    private final BufferBudget.Reservation reservation;
    private volatile @Nullable ServerWebExchange exchange;
    private volatile boolean answered;

    ClientRequest(RequestHandler handler, EdgeContext edge, HttpRequest head) {
        this.handler = handler;
        this.edge = edge;
        this.head = head;
        this.size = sizeOf(head);
        if (edge.forwardAuth() != null) {
            edge.forwardAuth().translate(head);
        }
        this.target = RequestTarget.of(head.uri());
        this.reservation = edge.buffers().budget().reservation(this::owner);
        head.setUri(target.escaped());
    }

    public static ClientRequest of(ServerWebExchange exchange) {
        return EdgeResponse.of(exchange).request();
    }

    /**
     * Counts it against the caps, now that its client can be known. It gives a refusal, or null if the request may go
     * on.
     */
    public @Nullable Refusal admit(ServerWebExchange its) {
        exchange = its;
        int headers = head.headers().size();
        if (headers > MAX_HEADERS) {
            return Refusal.plain(
                    HttpStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
                    Map.of(),
                    "A request may have up to " + MAX_HEADERS + " header fields.");
        }
        if (!reservation.resize(size + (long) headers * BYTES_PER_HEADER + target.weight())) {
            return Refusal.uncountable(ExchangeBuffers.noRoom(reservation));
        }
        edge.requests().add(this);
        return null;
    }

    public RequestTarget target() {
        return target;
    }

    /** Its headers as they came, whatever filters have made of them. */
    public io.netty.handler.codec.http.HttpHeaders headers() {
        return head.headers();
    }

    /** Whether no filter has made a copy of it with other headers. */
    @SuppressWarnings("ReferenceEquality")
    public boolean isAsItCame(ServerHttpRequest filtered) {
        return filtered.getHeaders() == requireNonNull(exchange).getRequest().getHeaders();
    }

    public Channel channel() {
        return handler.channel();
    }

    public boolean isHttp10() {
        return head.protocolVersion().equals(HttpVersion.HTTP_1_0);
    }

    /** Whether it is gRPC. gRPC-Web is not, since that is plain HTTP. */
    public boolean isGrpc() {
        String type = channel() instanceof Http2StreamChannel ? head.headers().get(HttpHeaderNames.CONTENT_TYPE) : null;
        return type != null && GRPC.matcher(type).matches();
    }

    /** Names the source of its response's body, which is then not read while the client does not read. */
    public void receiveFrom(Connection upstream) {
        Loops.run(channel(), () -> handler.setSource(this, upstream));
    }

    /** Ends HTTP on its connection, whose bytes go to the upstream from now on. To be called on the event loop. */
    public void switchProtocols(Channel upstream) {
        handler.switchProtocols(upstream);
    }

    /** A little less than its header took on the wire. */
    int size() {
        return size;
    }

    void answered() {
        answered = true;
    }

    void ended() {
        edge.requests().remove(this);
        reservation.close();
    }

    @Override
    public String owner() {
        ServerWebExchange known = exchange;
        return known == null ? handler.connection().owner() : edge.buffers().ownerOf(known);
    }

    @Override
    public boolean isBusy() {
        return answered;
    }

    @Override
    public long since() {
        return since;
    }

    @Override
    public void evict() {
        channel().eventLoop().execute(() -> handler.evict(this));
    }

    private static int sizeOf(HttpRequest head) {
        int size = head.uri().length() + "GET  HTTP/1.1\n\n".length();
        for (var headers = head.headers().iteratorCharSequence(); headers.hasNext(); ) {
            var header = headers.next();
            size += header.getKey().length() + header.getValue().length() + ":\n".length();
        }
        return size;
    }
}
