package dev.sluice.testing;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiFunction;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;

/** The API behind a gateway. It answers 200 unless told otherwise, and remembers what reached it. */
public final class Upstream implements AutoCloseable {

    /** A request that arrived. */
    public record Seen(String uri, io.netty.handler.codec.http.HttpHeaders headers) {}

    private final Queue<Seen> seen = new ConcurrentLinkedQueue<>();
    private final DisposableServer server;
    private volatile BiFunction<HttpServerRequest, HttpServerResponse, Publisher<Void>> handler;

    public Upstream() {
        reset();
        server = HttpServer.create()
                .host(Loopback.HOST)
                .handle((request, response) -> {
                    seen.add(new Seen(request.uri(), request.requestHeaders().copy()));
                    return handler.apply(request, response);
                })
                .bindNow();
    }

    public void answer(BiFunction<HttpServerRequest, HttpServerResponse, Publisher<Void>> next) {
        handler = next;
    }

    public void reset() {
        seen.clear();
        handler = (request, response) -> response.sendString(Mono.just("ok"));
    }

    public List<Seen> seen() {
        return List.copyOf(seen);
    }

    public String url() {
        return Loopback.url(server.port());
    }

    @Override
    public void close() {
        server.disposeNow();
    }
}
