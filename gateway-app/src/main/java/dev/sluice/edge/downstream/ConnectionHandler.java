package dev.sluice.edge.downstream;

import dev.sluice.edge.backpressure.Deadline;
import dev.sluice.internal.overload.BufferBudget;
import dev.sluice.internal.response.Refusal;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpServerUpgradeHandler;
import io.netty.handler.codec.http2.Http2FrameCodec;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.netty.NettyPipeline;

/**
 * Looks after a client's connection outside its requests: the wait for a header, the memory that half of one takes, the
 * idle time, and the close. It stands where the bytes are plain and not yet decoded.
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
        DRAINING,
        IDLE,
        CLOSING
    }

    private static final String NAME = "sluice.connection";

    /** The most that HTTP/1 grows by when it is decoded, as a run of tiny header lines does. */
    private static final int GROWTH = 32;

    /**
     * How many undecoded bytes count as none. It covers a header's spaces and line ends, which {@link #decoded} is not
     * told of.
     */
    private static final int SLACK = BufferBudget.ALLOWANCE / GROWTH;

    /**
     * How long input is still read before a close. A socket that is closed with input unread sends a reset, which can
     * destroy the response before it is read.
     */
    private static final Duration LINGER = Duration.ofSeconds(2);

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
    private int requests;

    /** Bytes that were read and have not reached a request: half a header, or requests that wait their turn. */
    private long undecoded;

    /** The size of the read that is being decoded; 0 between reads. */
    private int reading;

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
        pipeline.addBefore(NAME, null, new ConnectionFailures(edge.log()));
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        deadline.set(edge.settings().headerTimeout());
        edge.connections().add(this);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        edge.connections().remove(this);
        reservation.close();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (state == State.CLOSING) {
            ReferenceCountUtil.release(message);
            return;
        }
        if (!hasRead) {
            hasRead = true;
            owner = null;
            joinPipeline(context.pipeline());
        }
        reading = ((ByteBuf) message).readableBytes();
        undecoded = (isInBody() ? 0 : undecoded) + reading;
        boolean wasWaiting = state == State.NEW || state == State.IDLE;
        long before = since;
        context.fireChannelRead(message);
        reading = 0;
        if (wasWaiting && since == before && http2 == null && state != State.CLOSING) {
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
        long held = http2 != null ? undecoded + http2.unreadBodies() : isInBody() ? 0 : undecoded * GROWTH;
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
            pipeline.addAfter(NettyPipeline.HttpCodec, null, new Http2Handler(this, edge.log()));
        } else if (pipeline.get(NettyPipeline.HttpTrafficHandler) != null) {
            http1 = RequestHandler.addTo(pipeline, this, edge);
            lines = new LineBuffer(pipeline.get(HttpServerCodec.class));
            ChannelHandlerContext upgrades = pipeline.context(HttpServerUpgradeHandler.class);
            if (upgrades != null) {
                pipeline.addBefore(upgrades.name(), null, new Http2Handler(this, edge.log()));
            }
        }
    }

    void decodedFrame(Http2Handler handler) {
        http2 = handler;
        http1 = null;
        undecoded = 0;
    }

    /** Notes that so many bytes have reached a request. With the end of a header, all that earlier reads brought has. */
    void decoded(long bytes, boolean endsHeader) {
        if (http2 == null) {
            undecoded = endsHeader && reading > 0 ? Math.min(undecoded - bytes, reading) : undecoded - bytes;
            undecoded = undecoded < SLACK ? 0 : undecoded;
        }
    }

    void requestBegan() {
        requests++;
        settle();
    }

    void requestEnded() {
        requests--;
        settle();
    }

    void bodyEnded() {
        if (state == State.DRAINING) {
            undecoded = 0;
            settle();
        }
    }

    private void settle() {
        if (state == State.CLOSING) {
            return;
        }
        since = System.nanoTime();
        state = requests > 0 ? State.BUSY : isInBody() ? State.DRAINING : State.IDLE;
        if (state == State.BUSY) {
            deadline.clear();
        } else {
            deadline.set(
                    state == State.IDLE ? edge.idleTimeout() : edge.settings().clientTimeout());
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
        } else if (state == State.NEW) {
            edge.log().warn("A connection made no request within sluice.edge.header-timeout");
        }
        if (state != State.CLOSING && http2 != null) {
            // It says GOAWAY first, and would wait for ever on a client that does not read that.
            channel.close();
            state = State.CLOSING;
            deadline.set(LINGER);
        } else {
            closeNow();
        }
    }

    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        if (state == State.CLOSING
                || http1 == null
                || !http1.mayHaveUnreadInput()
                || !channel.isActive()
                || !(channel instanceof DuplexChannel socket)) {
            context.close(promise);
            return;
        }
        state = State.CLOSING;
        deadline.set(LINGER);
        channel.closeFuture().addListener(closed -> promise.trySuccess());
        socket.shutdownOutput();
        socket.config().setAutoRead(true);
    }

    private void closeNow() {
        ChannelHandlerContext context = channel.pipeline().context(this);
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
        channel.eventLoop().execute(this::closeNow);
    }
}
