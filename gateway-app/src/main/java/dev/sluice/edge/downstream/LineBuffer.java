package dev.sluice.edge.downstream;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.channel.CombinedChannelDuplexHandler;
import io.netty.handler.codec.http.HttpObjectDecoder;
import io.netty.handler.codec.http.HttpServerCodec;
import java.lang.reflect.Field;
import org.springframework.util.ReflectionUtils;

/**
 * The buffer in which Netty's HTTP/1 decoder reads a line. It grows to the longest line of its connection and stays so,
 * which after one large cookie is 64 KB for each idle connection. Netty offers no way to it but its private field.
 */
final class LineBuffer {

    private static final int KEPT = 1024;
    private static final Field DECODER = field(CombinedChannelDuplexHandler.class, "inboundHandler");
    private static final Field BUFFER = field(HttpObjectDecoder.class, "parserScratchBuffer");

    private final ByteBuf buffer;

    LineBuffer(HttpServerCodec codec) {
        this.buffer =
                (ByteBuf) requireNonNull(ReflectionUtils.getField(BUFFER, ReflectionUtils.getField(DECODER, codec)));
    }

    /** Stops start-up if this version of Netty keeps the buffer elsewhere. */
    static void verify() {
        new LineBuffer(new HttpServerCodec()).shrink();
    }

    /** Between reads it holds nothing: half a line waits elsewhere. */
    void shrink() {
        if (buffer.capacity() > KEPT) {
            buffer.clear().capacity(KEPT);
        }
    }

    private static Field field(Class<?> type, String name) {
        Field field = requireNonNull(
                ReflectionUtils.findField(type, name),
                () -> "This version of Netty has no " + type.getSimpleName() + "." + name);
        ReflectionUtils.makeAccessible(field);
        return field;
    }
}
