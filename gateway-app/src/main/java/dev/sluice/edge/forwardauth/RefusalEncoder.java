package dev.sluice.edge.forwardauth;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.response.Dialect;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.MessageToMessageEncoder;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Puts a refusal as its proxy needs it. It works on the connection, so it also gets those that no filter has made, and the access
 * log keeps the true status.
 */
@ChannelHandler.Sharable
final class RefusalEncoder extends MessageToMessageEncoder<HttpResponse> {

    private static final Pattern NOT_PRINTABLE = Pattern.compile("[^ -~]");

    private final Dialect dialect;

    RefusalEncoder(Dialect dialect) {
        this.dialect = dialect;
    }

    @Override
    public boolean acceptOutboundMessage(Object message) {
        return message instanceof HttpResponse response && response.status().code() >= 400;
    }

    @Override
    protected void encode(ChannelHandlerContext context, HttpResponse refusal, List<Object> out) {
        HttpHeaders headers =
                refusal.headers().setInt("X-Sluice-Status", refusal.status().code());
        HttpResponseStatus status =
                HttpResponseStatus.valueOf(dialect.statusFor(refusal.status().code()));
        if (refusal instanceof FullHttpResponse full) {
            out.add(new DefaultFullHttpResponse(
                    refusal.protocolVersion(), status, bodyOf(full), headers, full.trailingHeaders()));
        } else {
            out.add(new DefaultHttpResponse(refusal.protocolVersion(), status, headers));
        }
    }

    /** NGINX reads no body, and drops a connection that has one. So it gets the refusal's JSON in a header. */
    private ByteBuf bodyOf(FullHttpResponse refusal) {
        if (dialect != Dialect.NGINX) {
            return refusal.content().retain();
        }
        refusal.headers()
                .set(
                        "X-Sluice-Problem",
                        inAscii(refusal.content().toString(UTF_8).strip()))
                .setInt(HttpHeaderNames.CONTENT_LENGTH, 0);
        return Unpooled.EMPTY_BUFFER;
    }

    private static String inAscii(String json) {
        return NOT_PRINTABLE
                .matcher(json)
                .replaceAll(other ->
                        "\\\\u" + HexFormat.of().toHexDigits(other.group().charAt(0)));
    }
}
