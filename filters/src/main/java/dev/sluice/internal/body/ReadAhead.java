package dev.sluice.internal.body;

import dev.sluice.internal.request.UncountableRequestException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;

/**
 * Reads the body of a request that waits, as far as the buffer budget has room. A client's hang-up comes behind the last byte of its
 * body, so it is not noticed while a large body is left unread.
 */
public final class ReadAhead {
    /** A smaller body fits in the socket's buffer, together with the hang-up. */
    private static final int MIN_SIZE = 32 * 1024;

    private final BodyBuffer buffer;
    private final ServerWebExchange exchange;

    private ReadAhead(BodyBuffer buffer, ServerWebExchange exchange) {
        this.buffer = buffer;
        this.exchange = exchange;
    }

    /** Begins to read. Null if there is no need, as where Gateway keeps the body already. */
    public static @Nullable ReadAhead of(
            ServerWebExchange exchange, ExchangeBuffers buffers, Consumer<Runnable> atTheEnd) {
        long length = exchange.getRequest().getHeaders().getContentLength();
        if (!BodyBuffer.hasBody(exchange.getRequest())
                || (length >= 0 && length < MIN_SIZE)
                || BodyBuffer.isKeptByGateway(exchange)) {
            return null;
        }
        BodyBuffer buffer = BodyBuffer.inParts(Integer.MAX_VALUE, buffers.reservation(exchange));
        atTheEnd.accept(buffer::close);
        buffer.read(exchange.getRequest().getBody()).subscribe();
        return new ReadAhead(buffer, exchange);
    }

    /** Stops, and gives the exchange with the whole body. */
    public ServerWebExchange finish() {
        buffer.stop(new UncountableRequestException("The rest of the body is read as it is sent."));
        return buffer.replayIn(exchange).build();
    }
}
