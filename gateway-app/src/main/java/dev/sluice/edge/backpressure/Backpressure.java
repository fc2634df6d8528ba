package dev.sluice.edge.backpressure;

import dev.sluice.internal.buffer.BufferBudget;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufHolder;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2StreamChannel;
import org.jspecify.annotations.Nullable;
import reactor.netty.Connection;

/**
 * Watches what is written to a connection. While its other end does not take that, the source is not read, what waits
 * counts against the buffer budget, and a deadline runs.
 */
public final class Backpressure extends ChannelDuplexHandler {

    /** What is done about a peer that does not read. */
    public interface Listener {
        /** Something waits, and the peer has taken nothing since this was last called. */
        void stalled();

        void drained();

        void budgetExceeded(BufferBudget.Reservation reservation);
    }

    /** How much a socket is read at a time, which is about as much as waits for a slow peer. */
    public static final int MAX_READ = 16 * 1024;

    /** What Netty keeps for each write, beside its bytes. */
    private static final int OVERHEAD = 256;

    private final BufferBudget.Reservation reservation;
    private final Listener listener;
    private @Nullable Source source;
    private long waiting;
    private boolean flushIsDue;
    private boolean stalled;
    private boolean paused;

    public Backpressure(BufferBudget.Reservation reservation, Listener listener) {
        this.reservation = reservation;
        this.listener = listener;
    }

    public static AdaptiveRecvByteBufAllocator smallReads() {
        AdaptiveRecvByteBufAllocator reads = new AdaptiveRecvByteBufAllocator(512, 2048, MAX_READ);
        reads.maxMessagesPerRead(8);
        return reads;
    }

    public boolean isStalled() {
        return stalled;
    }

    /** Names the connection from which the next writes come. */
    public void setSource(@Nullable Connection connection) {
        Source before = paused ? source : null;
        source = connection == null ? null : new Source(connection);
        paused = false;
        if (before != null) {
            before.setPaused(false);
        }
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        int size = OVERHEAD
                + (message instanceof ByteBufHolder holder
                        ? holder.content().readableBytes()
                        : message instanceof ByteBuf bytes ? bytes.readableBytes() : 0);
        waiting += size;
        context.write(message, promise.unvoid().addListener(done -> written(size, context)));
    }

    /**
     * A small write leaves when the event loop has done what is ready. Sent at once, each would wake its reader, which on
     * a busy machine takes the core away for every single request.
     */
    @Override
    public void flush(ChannelHandlerContext context) {
        if (waiting >= MAX_READ) {
            flushNow(context);
        } else if (!flushIsDue) {
            flushIsDue = true;
            context.executor().execute(() -> flushIfDue(context));
        }
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        flushIfDue(context);
        context.close(promise);
    }

    private void flushIfDue(ChannelHandlerContext context) {
        if (flushIsDue) {
            flushNow(context);
        }
    }

    private void flushNow(ChannelHandlerContext context) {
        flushIsDue = false;
        context.flush();
        if (waiting > 0 && !stalled) {
            stalled = true;
            listener.stalled();
        }
        if (waiting > BufferBudget.ALLOWANCE) {
            setPaused(true);
            if (!reservation.resize(waiting + (source == null ? 0 : source.readAhead))) {
                listener.budgetExceeded(reservation);
            }
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        reservation.close();
    }

    private void written(int size, ChannelHandlerContext context) {
        waiting -= size;
        if (stalled && waiting > 0) {
            listener.stalled();
        } else if (stalled) {
            stalled = false;
            reservation.resize(0);
            listener.drained();
            if (paused) {
                // A source may deliver as soon as it is resumed, and this is the middle of a flush.
                context.executor().execute(this::resume);
            }
        }
    }

    private void resume() {
        if (paused && !stalled) {
            setPaused(false);
        }
    }

    /** Pauses or resumes the source. That comes last, because the source may call back into this handler. */
    private void setPaused(boolean next) {
        paused = next;
        if (source != null) {
            source.setPaused(next);
        }
    }

    /** A connection is asked for its channel each time: once it is back in its pool, it answers with a dummy. */
    private static final class Source {
        private final Connection connection;
        private final Channel channel;
        private final int readAhead;
        private boolean wasReading;

        Source(Connection connection) {
            this.connection = connection;
            this.channel = connection.channel();
            this.readAhead = channel instanceof Http2StreamChannel ? Http2CodecUtil.DEFAULT_WINDOW_SIZE : 0;
        }

        void setPaused(boolean paused) {
            if (!channel.isActive()) {
                return;
            }
            Loops.run(channel, () -> {
                ChannelConfig config = connection.channel().config();
                if (paused ? config.isAutoRead() : wasReading) {
                    wasReading = paused;
                    config.setAutoRead(!paused);
                }
            });
        }
    }
}
