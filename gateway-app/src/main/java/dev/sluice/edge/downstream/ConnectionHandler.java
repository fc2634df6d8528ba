package dev.sluice.edge.downstream;

import dev.sluice.edge.backpressure.Deadline;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.response.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpServerUpgradeHandler;
import io.netty.handler.codec.http2.Http2FrameCodec;
import java.time.Duration;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.netty.NettyPipeline;

/**
 * Looks after a client's connection outside its requests: the wait for a header, the memory that half of one takes, the
 * idle time, and shutdown. It stands where the bytes are plain and not yet decoded.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class ConnectionHandler extends ChannelDuplexHandler implements ConnectionCap.Member {

    private enum State {
        /** It has not made a request yet. */
        NEW,
        /** Part of a header has come. */
        HEADER,
        BUSY,
        /** The response is out, and the rest of the request's body is thrown away. */
        DISCARDING,
        IDLE
    }

    private static final String NAME = "sluice.connection";

    /** How long a connection may be idle at shutdown. A client that is using it sends a request sooner, and is told to close. */
    private static final Duration DRAIN_IDLE_TIMEOUT = Duration.ofSeconds(2);

    private static final Duration TIME_TO_FLUSH = Duration.ofMillis(100);

    private final UndecodedBytes undecoded = new UndecodedBytes();
    private final Set<RequestHandler> running = Collections.newSetFromMap(new IdentityHashMap<>(1));
    private final Channel channel;
    private final EdgeContext edge;
    private final Deadline deadline;
    private final BufferBudget.Reservation reservation;
    private volatile State state = State.NEW;
    private volatile long since = System.nanoTime();
    private volatile @Nullable String owner;
    private boolean hasRead;
    private @Nullable RequestHandler http1;
    private @Nullable LineBuffer lines;
    private @Nullable Http2Handler http2;

    private ConnectionHandler(Channel channel, EdgeContext edge) {
        this.channel = channel;
        this.edge = edge;
        this.deadline = new Deadline(channel, this::timedOut);
        this.reservation = edge.buffers().budget().reservation(this::owner);
    }

    static void addTo(ChannelPipeline pipeline, EdgeContext edge) {
        ConnectionHandler handler = new ConnectionHandler(pipeline.channel(), edge);
        Stream.of(NettyPipeline.SslHandler, NettyPipeline.ProxyProtocolDecoder)
                .filter(name -> pipeline.get(name) != null)
                .findFirst()
                .ifPresentOrElse(
                        name -> pipeline.addAfter(name, NAME, handler), () -> pipeline.addFirst(NAME, handler));
        pipeline.addBefore(NAME, null, new ConnectionFailures(edge.log()))
                .addBefore(
                        NAME,
                        null,
                        new LingeringClose(() -> handler.http1 != null && handler.http1.mayHaveUnreadInput()));
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        deadline.set(edge.settings().headerTimeout());
        if (!edge.connections().add(this)) {
            evict();
        } else if (edge.isDraining()) {
            drain();
        }
    }

    /** Closes the streams too. Netty keeps one open until its data has been read, which may be never. */
    @Override
    public void channelInactive(ChannelHandlerContext context) {
        context.fireChannelInactive();
        List.copyOf(running).forEach(request -> request.channel().close());
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        edge.connections().remove(this);
        reservation.close();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {

        if (!hasRead) {
            hasRead = true;
            owner = null;
            joinPipeline(context.pipeline());
        }
        if (isInBody()) {
            undecoded.clear();
        }
        undecoded.beginRead(((ByteBuf) message).readableBytes());
        boolean wasWaiting = state == State.NEW || state == State.IDLE;
        long before = since;
        context.fireChannelRead(message);
        undecoded.endRead();
        if (wasWaiting && since == before && http2 == null) {
            if (state == State.IDLE) {
                deadline.set(edge.settings().headerTimeout());
            }
            state = State.HEADER;
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        context.fireChannelReadComplete();
        if (lines != null) {
            lines.shrink();
        }
        long held = http2 != null
                ? undecoded.count() + http2.unreadBodies()
                : isInBody() ? 0 : undecoded.count() * UndecodedBytes.GROWTH;
        if (!reservation.resize(held)) {
            closeNow();
        }
    }

    /**
     * Adds the handlers of the connection's protocol. Only now is it known which protocol TLS has agreed on. Without
     * TLS, the first bytes are about to choose.
     */
    private void joinPipeline(ChannelPipeline pipeline) {
        if (pipeline.get(Http2FrameCodec.class) != null) {
            pipeline.addAfter(NettyPipeline.HttpCodec, null, new Http2Handler(this, edge));
        } else if (pipeline.get(NettyPipeline.HttpTrafficHandler) != null) {
            http1 = RequestHandler.addTo(pipeline, this, edge);
            lines = new LineBuffer(pipeline.get(HttpServerCodec.class));
            ChannelHandlerContext upgrades = pipeline.context(HttpServerUpgradeHandler.class);
            if (upgrades != null) {
                pipeline.addBefore(upgrades.name(), null, new Http2Handler(this, edge));
            }
        }
    }

    void decodedFrame(Http2Handler handler) {
        boolean isFirst = http2 == null;
        http2 = handler;
        http1 = null;
        undecoded.clear();
        if (isFirst && edge.isDraining()) {
            handler.goAway();
        }
    }

    void decoded(long bytes, boolean endsHeader) {
        if (http2 == null) {
            undecoded.decoded(bytes, endsHeader);
        }
    }

    void setBusy(RequestHandler requests, boolean isBusy) {
        if (isBusy ? running.add(requests) : running.remove(requests)) {
            settle();
        }
    }

    void bodyEnded() {
        if (state == State.DISCARDING) {
            undecoded.clear();
            settle();
        }
    }

    private void settle() {

        since = System.nanoTime();
        state = !running.isEmpty() ? State.BUSY : isInBody() ? State.DISCARDING : State.IDLE;
        if (state == State.BUSY) {
            deadline.clear();
        } else if (state == State.IDLE) {
            deadline.set(edge.isDraining() ? DRAIN_IDLE_TIMEOUT : edge.idleTimeout());
        } else {
            deadline.set(edge.settings().clientTimeout());
        }
    }

    private boolean isInBody() {
        return http1 != null && http1.isInBody();
    }

    private void timedOut() {
        if (state == State.HEADER && http1 != null) {
            edge.log().warn("A request's header did not arrive within sluice.edge.header-timeout");
            http1.refuseAndClose(Refusal.plain(
                    HttpStatus.REQUEST_TIMEOUT, Map.of(), "The request's header did not arrive in time."));
            return;
        } else if (state == State.NEW && !edge.isDraining()) {
            edge.log().warn("A connection made no request within sluice.edge.header-timeout");
        }
        if (http2 != null) {
            // It says GOAWAY first, and would wait for ever on a client that does not read that.
            channel.close();
            new Deadline(channel, this::closeNow).set(LingeringClose.TIMEOUT);
        } else {
            closeNow();
        }
    }

    /** Tells the connection that the gateway is shutting down. To be called from any thread. */
    void drain() {
        channel.eventLoop().execute(() -> {
            if (state == State.NEW || state == State.IDLE) {
                deadline.set(DRAIN_IDLE_TIMEOUT);
            }
            if (http2 != null) {
                http2.goAway();
            } else if (http1 != null) {
                http1.drain();
            }
        });
    }

    /** Ends the connection and its requests, because shutdown can wait no longer. To be called from any thread. */
    void cutOff() {
        channel.eventLoop().execute(() -> {
            List.copyOf(running).forEach(RequestHandler::cutOff);
            new Deadline(channel, this::closeNow).set(TIME_TO_FLUSH);
        });
    }

    void closeNow() {
        ChannelHandlerContext context = channel.pipeline().context(LingeringClose.class);
        if (context != null) {
            context.close();
        }
    }

    /**
     * The peer's network. It is worked out again after the first bytes, before which the PROXY protocol may have named
     * another.
     */
    @Override
    public String owner() {
        String known = owner;
        if (known == null) {
            known = edge.buffers().addresses().networkOf(channel);
            owner = known;
        }
        return known;
    }

    @Override
    public boolean isBusy() {
        return state == State.BUSY;
    }

    @Override
    public long since() {
        return since;
    }

    @Override
    public void evict() {
        channel.eventLoop().execute(() -> {
            if (!isBusy() && channel.isOpen()) {
                edge.log().warn("A connection was closed to stay within sluice.edge.max-connections");
                closeNow();
            }
        });
    }
}
