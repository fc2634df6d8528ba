package dev.sluice.edge.downstream;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.edge.settings.EdgeSettings;
import dev.sluice.internal.address.AddressHeader;
import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.request.AddressRanges;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.DefaultChannelId;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.channel.local.LocalServerChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import reactor.core.scheduler.Schedulers;
import reactor.netty.NettyPipeline;

/** A client's connection on an {@link EmbeddedChannel}, with Netty's codecs and a clock that the test moves. */
@SuppressWarnings("FutureReturnValueIgnored")
public final class EmbeddedConnection {

    final EdgeContext edge;
    final EmbeddedChannel channel;
    final ConnectionHandler handler;

    /** What has reached the application. */
    final List<Object> received = new ArrayList<>();

    Consumer<Object> application = message -> {};

    private EmbeddedConnection(boolean isTrusted, Consumer<EmbeddedConnection> codecs) {
        CountedLog log = new CountedLog(Schedulers.parallel());
        ClientAddresses addresses = new ClientAddresses(
                isTrusted ? AddressRanges.PRIVATE : new AddressRanges(List.of()),
                new AddressHeader(AddressHeader.FORWARDED_FOR),
                64);
        edge = new EdgeContext(
                new EdgeSettings(
                        Duration.ofSeconds(30),
                        Duration.ofSeconds(60),
                        Duration.ofMinutes(5),
                        null,
                        null,
                        10,
                        Duration.ZERO),
                Duration.ofSeconds(650),
                1000,
                1000,
                new ConnectionCap<>(10, Runnable::run),
                new RequestCap(10, () -> 0),
                new AtomicReference<>(),
                new ExchangeBuffers(new BufferBudget(1 << 20, log), addresses),
                log,
                List::of,
                null);
        channel = new EmbeddedChannel(new LocalServerChannel(), DefaultChannelId.newInstance(), true, false);
        channel.freezeTime();
        codecs.accept(this);
        ConnectionHandler.addTo(channel.pipeline(), edge);
        handler = channel.pipeline().get(ConnectionHandler.class);
    }

    public static ClientRequest someRequest() {
        EmbeddedConnection connection = http1();
        connection.send("GET / HTTP/1.1\nHost: x\n\n");
        return RequestHandler.currentOn(connection.channel);
    }

    static EmbeddedConnection http1() {
        return new EmbeddedConnection(
                false, self -> self.addApplication(self.channel.pipeline().addLast(new HttpServerCodec())));
    }

    static EmbeddedConnection http2(boolean isTrusted) {
        return new EmbeddedConnection(
                isTrusted,
                self -> self.channel
                        .pipeline()
                        .addLast(
                                NettyPipeline.HttpCodec,
                                Http2FrameCodecBuilder.forServer()
                                        .decoderEnforceMaxRstFramesPerWindow(0, 0)
                                        .gracefulShutdownTimeoutMillis(-1)
                                        .build())
                        .addLast(new Http2MultiplexHandler(new ChannelInitializer<>() {
                            @Override
                            protected void initChannel(Channel stream) {
                                self.addApplication(
                                        stream.pipeline().addLast(new Http2StreamFrameToHttpObjectCodec(true)));
                                RequestHandler.addTo(stream.pipeline(), self.handler, self.edge);
                                stream.config().setAutoRead(false);
                                stream.read();
                            }
                        })));
    }

    private void addApplication(ChannelPipeline pipeline) {
        pipeline.addLast(NettyPipeline.HttpTrafficHandler, new ChannelDuplexHandler())
                .addLast(new SimpleChannelInboundHandler<>() {
                    @Override
                    protected void channelRead0(ChannelHandlerContext context, Object message) {
                        received.add(message);
                        application.accept(message);
                    }

                    @Override
                    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
                        received.add(error);
                    }
                });
    }

    void send(String text) {
        channel.writeInbound(Unpooled.copiedBuffer(text.replace("\n", "\r\n"), UTF_8));
    }

    void respond(HttpResponseStatus status) {
        channel.writeAndFlush(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status));
    }

    /** What the client has been sent since this was last asked. */
    String output() {
        channel.runPendingTasks();
        StringBuilder text = new StringBuilder();
        for (ByteBuf bytes = channel.readOutbound(); bytes != null; bytes = channel.readOutbound()) {
            text.append(bytes.toString(UTF_8));
            bytes.release();
        }
        return text.toString();
    }

    /** Moves the clock, and says whether the connection is still open. */
    boolean isOpenAfter(long millis) {
        channel.runPendingTasks();
        channel.advanceTimeBy(millis, TimeUnit.MILLISECONDS);
        channel.runScheduledPendingTasks();
        channel.runPendingTasks();
        return channel.isOpen();
    }

    void drain() {
        edge.drainTimeout().set(Duration.ofMinutes(2));
        handler.drain();
        channel.runPendingTasks();
    }
}
