package dev.sluice.edge.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.edge.downstream.ClientRequest;
import dev.sluice.edge.downstream.EmbeddedConnection;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.log.CountedLog;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.scheduler.Schedulers;
import reactor.netty.NettyPipeline;

@SuppressWarnings("FutureReturnValueIgnored")
class UpstreamHandlerTest {

    private final List<Object> received = new ArrayList<>();
    private final EmbeddedChannel channel = new EmbeddedChannel();
    private final ClientRequest request = EmbeddedConnection.someRequest();
    private Runnable onEnd = () -> {};

    @BeforeEach
    void connect() {
        channel.freezeTime();
        channel.pipeline().addLast(NettyPipeline.ReactiveBridge, new SimpleChannelInboundHandler<>() {
            @Override
            protected void channelRead0(ChannelHandlerContext context, Object message) {
                received.add(message);
                if (message instanceof LastHttpContent) {
                    onEnd.run();
                }
            }

            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
                received.add(error);
            }
        });
    }

    @Test
    void silenceFailsTheRequestOnce() {
        UpstreamHandler handler = begin();

        assertThat(isOpenAfter(59)).isTrue();
        assertThat(isOpenAfter(1)).isFalse();
        handler.fail(new IOException());

        assertThat(received).singleElement().isInstanceOf(ResponseStatusException.class);
    }

    @Test
    void aResponseThatIsNotBeingReadIsNotTheUpstreamsSilence() {
        begin();
        channel.writeInbound(new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK));
        channel.config().setAutoRead(false);

        assertThat(isOpenAfter(600)).isTrue();
    }

    @Test
    void anIdleConnectionHasNoTimeoutAndTakesNoResponse() {
        begin();
        respond();
        assertThat(isOpenAfter(600)).isTrue();

        respond();

        assertThat(received).hasSize(1);
        assertThat(channel.isOpen()).isFalse();
    }

    @Test
    void aRequestThatBeginsAsTheOneBeforeEndsKeepsItsTimeout() {
        UpstreamHandler handler = begin();
        assertThat(handler.mayHaveBeenStale()).isFalse();
        onEnd = this::begin;

        respond();

        assertThat(handler.mayHaveBeenStale()).isTrue();
        assertThat(isOpenAfter(60)).isFalse();
    }

    private UpstreamHandler begin() {
        return UpstreamHandler.begin(
                channel,
                request,
                Duration.ofSeconds(60),
                new BufferBudget(1 << 20, new CountedLog(Schedulers.parallel())));
    }

    private void respond() {
        channel.writeInbound(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK));
    }

    private boolean isOpenAfter(int seconds) {
        channel.advanceTimeBy(seconds, TimeUnit.SECONDS);
        channel.runPendingTasks();
        return channel.isOpen();
    }
}
