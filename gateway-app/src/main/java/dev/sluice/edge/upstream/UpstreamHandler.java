package dev.sluice.edge.upstream;

import dev.sluice.edge.backpressure.Backpressure;
import dev.sluice.edge.backpressure.Deadline;
import dev.sluice.edge.backpressure.Loops;
import dev.sluice.edge.downstream.ClientRequest;
import dev.sluice.edge.downstream.RequestTarget;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.buffer.BufferBudget;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.AttributeKey;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import reactor.netty.Connection;
import reactor.netty.NettyPipeline;

/**
 * Follows the requests on a connection to an upstream, or the one on an HTTP/2 stream, and ends one that meets with
 * silence.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class UpstreamHandler extends ChannelDuplexHandler implements Backpressure.Listener {

    private static final AttributeKey<Boolean> WIDENED = AttributeKey.valueOf(UpstreamHandler.class, "widened");

    private final Channel channel;
    private final Deadline silence;
    private final Backpressure backpressure;
    private @Nullable ClientRequest request;
    private @Nullable Duration idleTimeout;
    private boolean reused;
    private boolean answered;
    private boolean switched;

    private UpstreamHandler(Channel channel, BufferBudget budget) {
        this.channel = channel;
        this.silence = new Deadline(channel, this::timedOut);
        this.backpressure = new Backpressure(budget.reservation(() -> request == null ? "" : request.owner()), this);
    }

    /** Follows a request that is about to be sent on this channel. Takes null for no limit on its silence. */
    static UpstreamHandler begin(
            Channel channel, ClientRequest request, @Nullable Duration idleTimeout, BufferBudget budget) {
        UpstreamHandler handler = channel.pipeline().get(UpstreamHandler.class);
        if (handler == null) {
            handler = new UpstreamHandler(channel, budget);
            channel.pipeline()
                    .addBefore(NettyPipeline.ReactiveBridge, "sluice.backpressure", handler.backpressure)
                    .addBefore(NettyPipeline.ReactiveBridge, "sluice.upstream", handler);
            widenWindow(channel);
        } else {
            handler.reused = true;
        }
        handler.request = request;
        handler.idleTimeout = idleTimeout;
        handler.answered = false;
        handler.restartIdleTimeout();
        return handler;
    }

    /**
     * Widens the connection's flow-control window. Streams of different clients share an HTTP/2 connection. With its
     * default window, which is that of one stream, one client that does not read would stop them all.
     */
    private static void widenWindow(Channel channel) {
        if (channel instanceof Http2StreamChannel
                && channel.parent().attr(WIDENED).getAndSet(true) == null) {
            channel.parent().writeAndFlush(new DefaultHttp2WindowUpdateFrame(1 << 30));
        }
    }

    /** Names the source of the request's body, which is then not read while the upstream does not read. */
    void receiveFrom(Connection client) {
        Loops.run(channel, () -> backpressure.setSource(client));
    }

    /** Whether the connection came from the pool, and the upstream has not answered on it since. */
    boolean mayHaveBeenStale() {
        return (reused || channel instanceof Http2StreamChannel) && !answered;
    }

    /**
     * Fails the request and closes its connection. Reactor Netty would take a failure of the request for the end of a
     * response that has begun.
     */
    void fail(Throwable why) {
        if (request != null && channel.isActive()) {
            request = null;
            channel.pipeline().context(this).fireExceptionCaught(why);
            channel.close();
        }
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        if (message instanceof HttpRequest head) {
            if (request != null && request.isAboutTheServer() && head.uri().equals("/")) {
                head.setUri("*");
            } else if (!(channel instanceof Http2StreamChannel)) {
                head.setUri(RequestTarget.forHttp1(head.uri()));
            }
        }
        context.write(message, promise);
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        restartIdleTimeout();
        context.flush();
    }

    @Override
    public void read(ChannelHandlerContext context) {
        restartIdleTimeout();
        context.read();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (request == null) {
            // Whatever an upstream says unasked would be taken for its answer to the next client.
            ReferenceCountUtil.release(message);
            context.close();
            return;
        }
        if (message instanceof HttpResponse response) {
            answered = true;
            switched = response.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS);
            if (switched) {
                switchProtocols(context);
            }
        } else if (message instanceof LastHttpContent && switched) {
            // Reactor Netty never learns that this response has ended, and so passes on what follows as its body.
            ReferenceCountUtil.release(message);
            return;
        }
        if (message instanceof LastHttpContent) {
            request = null;
            silence.clear();
            backpressure.setSource(null);
        }
        context.fireChannelRead(message);
    }

    private void switchProtocols(ChannelHandlerContext context) {
        HttpClientCodec codec = context.pipeline().get(HttpClientCodec.class);
        if (codec != null) {
            codec.prepareUpgradeFrom(context);
        }
        silence.clear();
    }

    private void restartIdleTimeout() {
        if (request != null && idleTimeout != null && !switched) {
            silence.set(idleTimeout);
        }
    }

    /** Ends the request with a timeout. While its response is not read, it is the client that is slow. */
    private void timedOut() {
        if (switched) {
            channel.close();
        } else if (!answered || channel.config().isAutoRead()) {
            fail(UpstreamFailures.timeout());
        }
    }

    /** Starts the wait for the upstream to read. A WebSocket may be quiet, but its upstream has to take what it is sent. */
    @Override
    public void stalled() {
        if (idleTimeout != null && request != null) {
            silence.set(idleTimeout);
        }
    }

    @Override
    public void drained() {
        if (switched) {
            silence.clear();
        }
    }

    @Override
    public void budgetExceeded(BufferBudget.Reservation reservation) {
        fail(ExchangeBuffers.overBudget(reservation));
    }
}
