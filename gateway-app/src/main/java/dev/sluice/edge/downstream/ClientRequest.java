package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.edge.backpressure.Loops;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.gateway.ExchangeAdapter;
import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.HttpDate;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.RefusalContext;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http2.Http2StreamChannel;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.netty.Connection;

/** A request from its header until its response is written, as its connection knows it. */
public final class ClientRequest {

    /**
     * The most header fields. Tables of headers are slow with more, and no honest client comes near. Node's limit is
     * the same.
     */
    private static final int MAX_HEADERS = 2000;

    private static final int BYTES_PER_HEADER = 160;

    private static final String TOO_MANY = "The gateway has too many requests under way.";

    private final RequestHandler handler;
    private final EdgeContext edge;
    private final RequestTarget target;
    private final HttpRequest head;
    private final String sentTarget;
    private final int size;
    private final long since = System.nanoTime();
    private final BufferBudget.Reservation reservation;
    private volatile @Nullable ServerWebExchange exchange;
    private boolean answered;

    /** The owner under which the cap counts it; null if the cap does not. */
    private @Nullable String counted;

    ClientRequest(RequestHandler handler, EdgeContext edge, HttpRequest head) {
        this.handler = handler;
        this.edge = edge;
        this.head = head;
        this.size = sizeOf(head);
        if (edge.forwardAuth() != null) {
            edge.forwardAuth().translate(head);
        }
        this.sentTarget = head.uri();
        this.target = RequestTarget.of(isAboutTheServer() ? "/" : sentTarget);
        this.reservation = edge.buffers().budget().reservation(this::owner);
        head.setUri(target.escaped());
    }

    public static ClientRequest of(ServerWebExchange exchange) {
        return EdgeResponse.of(exchange).request();
    }

    /**
     * Checks it and counts it against the caps, now that its client can be known. It gives a refusal, or null if the request may go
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
            return Refusal.uncountable(ExchangeBuffers.overBudget(reservation));
        }
        // The address comes first, since a client could name the header in which a proxy gives that.
        String address = owner();
        if (edge.forwardAuth() == null) {
            HopByHop.removeFrom(head);
            Refusal invalid = RequestRules.check(head, sentTarget);
            if (invalid != null) {
                return invalid;
            }
        }
        ExchangeBuffers.onNewOwner(its, this::countUnderTenant);
        return count(address) ? null : Refusal.unavailable(TOO_MANY);
    }

    private synchronized boolean count(String owner) {
        counted = edge.requests().tryAdd(owner) ? owner : null;
        if (counted == null) {
            edge.log().warn("A request was refused to stay within sluice.edge.max-requests");
        }
        return counted != null;
    }

    /** Moves it from its address to its tenant.  */
    private synchronized void countUnderTenant() {
        String tenant = owner();
        if (counted != null && !counted.equals(tenant)) {
            uncount();
            if (!count(tenant)) {
                throw new UncountableRequestException(503, TOO_MANY);
            }
        }
    }

    private synchronized void uncount() {
        if (counted != null) {
            edge.requests().remove(counted);
            counted = null;
        }
    }

    /** Whether it is {@code OPTIONS *}, which is routed as the path {@code /}. */
    public boolean isAboutTheServer() {
        return sentTarget.equals("*");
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
        return type != null && RefusalContext.GRPC.matcher(type).matches();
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

    /** Takes the head of its response, and adds what is the gateway's duty. */
    void answer(HttpResponse response) {
        answered = true;
        if (!isHttp10()) {
            // Reactor Netty would repeat whatever version the client named.
            response.setProtocolVersion(HttpVersion.HTTP_1_1);
        }
        if (!response.headers().contains(HttpHeaderNames.DATE)) {
            response.headers().set(HttpHeaderNames.DATE, HttpDate.now());
        }
    }

    void ended() {
        uncount();
        reservation.close();
    }

    boolean isAnswered() {
        return answered;
    }

    HttpRequest head() {
        return head;
    }

    void end(EndReason reason) {
        ServerWebExchange known = exchange;
        if (known != null) {
            ExchangeAdapter.lifecycleOf(known).end(reason);
        }
    }

    /** Closes its connection or stream, which alone tells a client that it does not have the whole response. */
    public void cut(EndReason reason) {
        Loops.run(channel(), () -> handler.cut(this, reason));
    }

    /** Whether it is a gRPC call whose deadline has passed. */
    public boolean isOverdue() {
        return isGrpc() && Grpc.hasPassed(head.headers().get("grpc-timeout", ""), System.nanoTime() - since);
    }

    /** The tenant or, if it has none, the address. */
    public String owner() {
        ServerWebExchange known = exchange;
        return known == null ? handler.connection().owner() : edge.buffers().ownerOf(known);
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
