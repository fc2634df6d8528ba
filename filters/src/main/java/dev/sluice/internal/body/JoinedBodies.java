package dev.sluice.internal.body;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.buffer.UnpooledHeapByteBuf;
import java.util.List;
import org.springframework.core.Ordered;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Moves a request's body out of Netty's pool when a filter or a predicate joins its parts to keep it. A body that is only
 * streamed is not copied.
 *
 * <p>When a request ends, Gateway releases the kept body until its reference count is 0. A part is a slice of a read buffer,
 * and shares that count with the other requests of its connection and with writes that are still queued. Those would go on
 * to send memory that the pool has given to another client.
 */
public final class JoinedBodies implements WebFilter, Ordered {

    private static final NettyDataBufferFactory JOINING_ON_HEAP = new JoiningOnHeap();

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        ServerHttpRequest request = exchange.getRequest();
        if (!BodyBuffer.hasBody(request)) {
            return chain.filter(exchange);
        }
        return chain.filter(exchange.mutate()
                .request(new ServerHttpRequestDecorator(request) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return super.getBody()
                                .map(part -> part instanceof NettyDataBuffer pooled
                                        ? JOINING_ON_HEAP.wrap(pooled.getNativeBuffer())
                                        : part);
                    }
                })
                .build());
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    /** Spring joins buffers with the factory of the first. */
    private static final class JoiningOnHeap extends NettyDataBufferFactory {
        JoiningOnHeap() {
            super(ByteBufAllocator.DEFAULT);
        }

        @Override
        public DataBuffer join(List<? extends DataBuffer> parts) {
            ByteBuf whole = new Uncounted(
                    parts.stream().mapToInt(DataBuffer::readableByteCount).sum());
            for (DataBuffer part : parts) {
                whole.writeBytes(toByteBuf(part));
                BodyBuffer.release(part);
            }
            return wrap(whole);
        }
    }

    /** A buffer that only the garbage collector frees, so that no filter can release it too often, or too seldom. */
    private static final class Uncounted extends UnpooledHeapByteBuf {
        Uncounted(int size) {
            super(UnpooledByteBufAllocator.DEFAULT, size, Integer.MAX_VALUE);
        }

        @Override
        public boolean release() {
            return true;
        }

        @Override
        public boolean release(int decrement) {
            return true;
        }
    }
}
