package dev.sluice.internal.upstream;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.util.ReferenceCountUtil;
import org.springframework.cloud.gateway.config.HttpClientCustomizer;
import reactor.netty.http.client.HttpClient;

/**
 * Drops an upstream's interim responses, such as 103 Early Hints. Reactor Netty would take one for the final response and
 * pool the connection, so that the true response went to the next client.
 */
public final class InterimResponses implements HttpClientCustomizer {

    private static final String NAME = "sluice.interimResponses";

    /**
     * Adds the handler to Gateway's client. The handler is added for a request, since only then does a TLS connection
     * or an HTTP/2 stream have its codec.
     */
    @Override
    public HttpClient customize(HttpClient client) {
        return client.doOnRequest(
                (request, connection) -> addTo(connection.channel().pipeline()));
    }

    private static void addTo(ChannelPipeline pipeline) {
        if (pipeline.get(Dropping.class) != null) {
            return;
        }
        ChannelHandlerContext http1 = pipeline.context(HttpClientCodec.class);
        ChannelHandlerContext codec = http1 != null ? http1 : pipeline.context(Http2StreamFrameToHttpObjectCodec.class);
        if (codec != null) {
            pipeline.addAfter(codec.name(), NAME, new Dropping());
        }
    }

    private static final class Dropping extends ChannelInboundHandlerAdapter {
        private boolean inInterim;

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (message instanceof HttpResponse response) {
                inInterim = isInterim(response);
            }
            if (!inInterim) {
                context.fireChannelRead(message);
                return;
            }
            inInterim = !(message instanceof LastHttpContent);
            ReferenceCountUtil.release(message);
            context.read();
        }

        /**
         * Whether a response is one to drop. A 101 is the last HTTP on its connection, and one that cannot be decoded
         * has to be reported.
         */
        private static boolean isInterim(HttpResponse response) {
            return response.status().codeClass() == HttpStatusClass.INFORMATIONAL
                    && !response.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS)
                    && response.decoderResult().isSuccess();
        }
    }
}
