package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.testing.Client;
import dev.sluice.testing.Loopback;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.DefaultHttp2WindowUpdateFrame;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2GoAwayFrame;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.codec.http2.Http2StreamFrame;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** One HTTP/2 connection without TLS, on which a test chooses each frame. */
@SuppressWarnings("FutureReturnValueIgnored")
final class Http2Client implements AutoCloseable {

    private static final EventLoopGroup LOOP = new MultiThreadIoEventLoopGroup(
            1, new DefaultThreadFactory("http2-client", true), NioIoHandler.newFactory());

    private final Channel connection;
    private volatile boolean toldToGoAway;

    Http2Client(Client server) {
        this(server, Http2CodecUtil.DEFAULT_WINDOW_SIZE);
    }

    /** Takes the flow-control window of each stream. */
    Http2Client(Client server, int window) {
        connection = new Bootstrap()
                .group(LOOP)
                .channel(NioSocketChannel.class)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline()
                                .addLast(
                                        Http2FrameCodecBuilder.forClient()
                                                .initialSettings(Http2Settings.defaultSettings()
                                                        .initialWindowSize(window))
                                                .gracefulShutdownTimeoutMillis(0)
                                                .build(),
                                        new Http2MultiplexHandler(new ChannelInboundHandlerAdapter()),
                                        new SimpleChannelInboundHandler<Http2GoAwayFrame>() {
                                            @Override
                                            protected void channelRead0(
                                                    ChannelHandlerContext context, Http2GoAwayFrame frame) {
                                                toldToGoAway = true;
                                            }

                                            @Override
                                            public void exceptionCaught(
                                                    ChannelHandlerContext context, Throwable error) {
                                                context.close();
                                            }
                                        });
                    }
                })
                .connect(Loopback.HOST, URI.create(server.url()).getPort())
                .syncUninterruptibly()
                .channel();
        connection.writeAndFlush(new DefaultHttp2WindowUpdateFrame(1 << 28));
    }

    /** Writes the head of a request such as {@code "POST /path"}. Nothing leaves before {@link #flush}. */
    Call open(String request, boolean hasBody, String... headers) {
        String[] line = request.split(" ", 2);
        Http2Headers head = new DefaultHttp2Headers()
                .method(line[0])
                .path(line[1])
                .scheme("http")
                .authority("x");
        for (String header : headers) {
            String[] parts = header.split(": ", 2);
            head.add(parts[0], parts[1]);
        }
        Call call = new Call();
        call.stream = new Http2StreamChannelBootstrap(connection)
                .handler(call)
                .open()
                .syncUninterruptibly()
                .getNow();
        call.stream.write(new DefaultHttp2HeadersFrame(head, !hasBody));
        return call;
    }

    void flush() {
        connection.flush();
    }

    boolean isToldToGoAway() {
        return toldToGoAway;
    }

    boolean isOpen() {
        return connection.isOpen();
    }

    @Override
    public void close() {
        connection.eventLoop().execute(() -> connection.unsafe().close(connection.voidPromise()));
    }

    /** A stream. It keeps the response's headers and trailers together. */
    static final class Call extends SimpleChannelInboundHandler<Http2StreamFrame> {
        private final Http2Headers headers = new DefaultHttp2Headers(false);
        private final ByteArrayOutputStream body = new ByteArrayOutputStream();
        private final CompletableFuture<Boolean> whole = new CompletableFuture<>();
        private Http2StreamChannel stream;

        Call write(byte[] bytes, boolean isLast) {
            stream.write(new DefaultHttp2DataFrame(Unpooled.wrappedBuffer(bytes), isLast));
            return this;
        }

        void cancel() {
            stream.close();
        }

        void stopReadingFor(Duration pause) {
            stream.config().setAutoRead(false);
            stream.eventLoop().schedule(() -> stream.config().setAutoRead(true), pause.toNanos(), TimeUnit.NANOSECONDS);
        }

        /** Waits for the end of the stream. False if it ended before its response did. */
        boolean awaitEnd() {
            return whole.orTimeout(60, TimeUnit.SECONDS).join();
        }

        String header(String name) {
            awaitEnd();
            return Objects.toString(headers.get(name), null);
        }

        String body() {
            awaitEnd();
            return body.toString(ISO_8859_1);
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, Http2StreamFrame frame) {
            if (frame instanceof Http2HeadersFrame head) {
                headers.add(head.headers());
                endIf(head.isEndStream());
            } else if (frame instanceof Http2DataFrame data) {
                body.writeBytes(ByteBufUtil.getBytes(data.content()));
                endIf(data.isEndStream());
            }
        }

        private void endIf(boolean isLast) {
            if (isLast) {
                whole.complete(true);
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            whole.complete(false);
        }
    }
}
