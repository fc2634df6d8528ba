package dev.sluice.edge;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpRequest;
import java.util.regex.Pattern;
import org.springframework.boot.reactor.netty.NettyServerCustomizer;
import reactor.netty.NettyPipeline;
import reactor.netty.http.server.HttpServer;

/** Escapes the characters that browsers leave bare in a URL, as in {@code ?q=a|b}. Spring would answer 400. */
final class LooseTargets implements NettyServerCustomizer {

    private static final Pattern BARE = Pattern.compile("[|^`{}\\\\\"<>]");

    @Override
    public HttpServer apply(HttpServer server) {
        return server.doOnChannelInit((observer, channel, remote) -> {
            if (channel.pipeline().get(NettyPipeline.HttpCodec) != null) {
                channel.pipeline().addAfter(NettyPipeline.HttpCodec, "sluice-loose-targets", new Escaping());
            }
        });
    }

    private static final class Escaping extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (message instanceof HttpRequest request) {
                request.setUri(BARE.matcher(request.uri())
                        .replaceAll(
                                bare -> "%%%02X".formatted((int) bare.group().charAt(0))));
            }
            context.fireChannelRead(message);
        }
    }
}
