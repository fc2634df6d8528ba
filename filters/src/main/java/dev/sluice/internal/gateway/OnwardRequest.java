package dev.sluice.internal.gateway;

import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.metering.BodyEdit;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;

/**
 * Prepares a request whose cost is measured for its upstream. The body is counted, and the response is asked to be readable.
 *
 * @param edits those that make a stream report its usage
 */
record OnwardRequest(RequestLifecycle lifecycle, List<BodyEdit> edits) {

    ServerWebExchange applyTo(ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        // Retry has the body as the client sent it, and the edits are for the uncompressed one.
        List<BodyEdit> due = request.getHeaders().getOrEmpty(HttpHeaders.CONTENT_ENCODING).stream()
                        .allMatch("identity"::equalsIgnoreCase)
                ? edits
                : List.of();
        if (lifecycle.usage() != null) {
            long length = request.getHeaders().getContentLength();
            request = request.mutate()
                    .headers(headers -> {
                        headers.set(HttpHeaders.ACCEPT_ENCODING, "identity");
                        if (length >= 0 && !due.isEmpty()) {
                            headers.setContentLength(length
                                    + due.stream().mapToLong(BodyEdit::growth).sum());
                        }
                    })
                    .build();
        }
        DataBufferFactory buffers = exchange.getResponse().bufferFactory();
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(request) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return Flux.defer(() -> {
                            AtomicLong read = new AtomicLong();
                            return super.getBody()
                                    .map(part -> {
                                        long offset = read.getAndAdd(part.readableByteCount());
                                        lifecycle.bodyRead(read.get(), false);
                                        return due.isEmpty()
                                                ? part
                                                : buffers.wrap(BodyEdit.apply(due, BodyBuffer.drain(part), offset));
                                    })
                                    .doOnComplete(() -> lifecycle.bodyRead(read.get(), true));
                        });
                    }
                })
                .build();
    }
}
