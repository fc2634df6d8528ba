package dev.sluice.edge.downstream;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http2.DefaultHttp2FrameWriter;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2FrameWriter;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@SuppressWarnings("FutureReturnValueIgnored")
class Http2ConnectionTest {

    private final EmbeddedChannel client = new EmbeddedChannel();
    private final Http2FrameWriter frames = new DefaultHttp2FrameWriter();
    private final ChannelHandlerContext out =
            client.pipeline().addLast(new ChannelDuplexHandler()).firstContext();
    private EmbeddedConnection connection;
    private int stream = -1;

    @ParameterizedTest
    @CsvSource({
        "10, 0, false, true",
        "11, 0, false, false",
        "200, 11, false, true",
        "201, 11, false, false",
        "500, 0, true, true"
    })
    void onlyAFloodOfRapidResetsEndsAConnection(int resets, int millis, boolean isTrusted, boolean staysOpen) {
        connect(isTrusted);

        for (int i = 0; i < resets && connection.channel.isOpen(); i++) {
            open();
            connection.isOpenAfter(millis);
            reset();
        }

        assertThat(connection.isOpenAfter(0)).isEqualTo(staysOpen);
    }

    @Test
    void soDoStreamsThatAClientMakesTheGatewayReset() {
        connect(false);

        for (int i = 0; i < 11; i++) {
            open();
            frames.writeData(out, stream, Unpooled.EMPTY_BUFFER, 0, true, out.newPromise());
            frames.writeData(out, stream, Unpooled.wrappedBuffer(new byte[1]), 0, false, out.newPromise());
            deliver();
        }

        assertThat(connection.isOpenAfter(0)).isFalse();
    }

    @Test
    void theResetsOfAnEarlierWindowAreForgotten() {
        connect(false);

        for (int i = 0; i < 100; i++) {
            open();
            reset();
            assertThat(connection.isOpenAfter(1200)).isTrue();
        }
    }

    @Test
    void aFloodCannotKeepItsConnectionWithOneOpenStream() {
        connect(false);
        open();
        for (int i = 0; i < 11; i++) {
            open();
            reset();
        }

        assertThat(connection.isOpenAfter(59_000)).isTrue();
        assertThat(connection.isOpenAfter(1000)).isFalse();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anUploadThatIsNotBeingReadEndsWithItsStreamOrItsConnection(boolean wholeConnection) {
        connect(false);
        open();
        for (int i = 0; i < 3; i++) {
            frames.writeData(out, stream, Unpooled.wrappedBuffer(new byte[1000]), 0, false, out.newPromise());
            deliver();
        }
        assertThat(connection.handler.isBusy()).isTrue();

        if (wholeConnection) {
            connection.handler.closeNow();
        } else {
            reset();
        }

        connection.isOpenAfter(0);
        assertThat(connection.handler.isBusy()).isFalse();
    }

    @Test
    void atShutdownAStreamThatWasOnItsWayIsServedAndALaterOneIsNot() {
        connect(false);
        connection.drain();

        open();
        assertThat(connection.isOpenAfter(1000)).isTrue();
        open();

        assertThat(connection.received)
                .filteredOn(HttpRequest.class::isInstance)
                .hasSize(1);
        stream -= 2;
        reset();
        assertThat(connection.isOpenAfter(0)).isFalse();
    }

    private void connect(boolean isTrusted) {
        connection = EmbeddedConnection.http2(isTrusted);
        out.write(Http2CodecUtil.connectionPrefaceBuf());
        frames.writeSettings(out, new Http2Settings(), out.newPromise());
        deliver();
    }

    private void open() {
        stream += 2;
        Http2Headers head = new DefaultHttp2Headers()
                .method("POST")
                .scheme("http")
                .authority("x")
                .path("/");
        frames.writeHeaders(out, stream, head, 0, false, out.newPromise());
        deliver();
    }

    private void reset() {
        frames.writeRstStream(out, stream, Http2Error.CANCEL.code(), out.newPromise());
        deliver();
    }

    private void deliver() {
        out.flush();
        connection.channel.writeInbound(client.outboundMessages().toArray());
        client.outboundMessages().clear();
    }
}
