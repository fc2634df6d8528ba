package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.lifecycle.Download;
import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.lifecycle.ResponseEnd;
import dev.sluice.internal.lifecycle.UsageTracker;
import dev.sluice.internal.metering.MeteredBody;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.upstream.RequestIds;
import java.util.Locale;
import java.util.Set;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * The one place where a response is watched: its head, the usage in its body, and its end. It stands outside all of Gateway's
 * filters, so their order makes no difference to it. A body in which no limit has an interest passes untouched.
 */
final class ResponseTap extends ServerHttpResponseDecorator {

    private static final Set<String> STREAM_TYPES = Set.of("event-stream", "x-ndjson");

    private final ExchangeAdapter adapter;
    private final RequestLifecycle lifecycle;
    private final ServerWebExchange exchange;

    ResponseTap(ExchangeAdapter adapter, ServerWebExchange exchange) {
        super(exchange.getResponse());
        this.adapter = adapter;
        this.lifecycle = adapter.lifecycle();
        this.exchange = exchange;
        beforeCommit(() -> Mono.defer(this::commit));
    }

    /**
     * The exchange with this as its response. Once the request is sent and no limit has an interest in the body, it has the
     * plain response again: Gateway's SetStatus gives no decorated response a status such as 432.
     */
    ServerWebExchange tapped() {
        return new ServerWebExchangeDecorator(exchange) {
            @Override
            public ServerHttpResponse getResponse() {
                boolean isNeeded = lifecycle.usage() != null || lifecycle.settlesAtTheEnd() || !adapter.wasSent();
                return isNeeded ? ResponseTap.this : super.getResponse();
            }
        };
    }

    private Mono<Void> commit() {
        if (exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR) != null) {
            getHeaders().set(RequestIds.HEADER, RequestIds.of(exchange));
        }
        adapter.services.headers().write(lifecycle.statuses(), adapter.format(), exchange);
        return lifecycle.responding(hasBody());
    }

    private HttpStatusCode status() {
        return requireNonNullElse(getStatusCode(), HttpStatus.OK);
    }

    /** False if the client has the whole response as soon as it has the head, which may be sent ahead of the empty body. */
    private boolean hasBody() {
        HttpStatusCode status = status();
        return !status.isSameCodeAs(HttpStatus.NO_CONTENT)
                && !status.isSameCodeAs(HttpStatus.NOT_MODIFIED)
                && !exchange.getRequest().getMethod().equals(HttpMethod.HEAD)
                && (status.is1xxInformational() || getHeaders().getContentLength() != 0);
    }

    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        Download download = lifecycle.download();
        Decision refusal =
                download == null ? null : download.refusalOf(getHeaders().getContentLength(), status().value());
        if (refusal != null) {
            ServerWebExchangeUtils.reset(exchange);
            return Flux.from(body)
                    .take(1)
                    .doOnNext(BodyBuffer::release)
                    .then(Mono.defer(() -> adapter.refuse(refusal)));
        }
        UsageTracker usage = lifecycle.usage();
        if (usage != null) {
            return onceDrained(super.writeWith(read(bytesOf(body), usage)), usage);
        }
        return super.writeWith(
                lifecycle.settlesAtTheEnd()
                        ? ResponseEnd.before(
                                        counted(body),
                                        getHeaders().getContentLength(),
                                        DataBuffer::readableByteCount,
                                        lifecycle.complete(EndReason.COMPLETED))
                                .doOnDiscard(DataBuffer.class, BodyBuffer::release)
                        : body);
    }

    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        UsageTracker usage = lifecycle.usage();
        return usage == null
                ? super.writeAndFlushWith(Flux.from(body)
                                .map(parts -> counted(parts).doOnDiscard(DataBuffer.class, BodyBuffer::release)))
                        .then(lifecycle.complete(EndReason.COMPLETED))
                : onceDrained(
                        super.writeAndFlushWith(read(Flux.from(body).concatMap(ResponseTap::bytesOf), usage)
                                .map(Mono::just)),
                        usage);
    }

    private Flux<DataBuffer> counted(Publisher<? extends DataBuffer> parts) {
        return Download.counting(
                lifecycle,
                Flux.<DataBuffer>from(parts),
                getHeaders().getContentLength(),
                DataBuffer::readableByteCount);
    }

    private Flux<DataBuffer> read(Flux<byte[]> body, UsageTracker usage) {
        HttpHeaders headers = getHeaders();
        String type = requireNonNullElse(headers.getFirst(HttpHeaders.CONTENT_TYPE), "")
                .toLowerCase(Locale.ROOT);
        if (STREAM_TYPES.stream().anyMatch(type::contains) && headers.getContentLength() >= 0) {
            headers.remove(HttpHeaders.CONTENT_LENGTH);
            headers.set(HttpHeaders.TRANSFER_ENCODING, "chunked");
        }
        return usage.read(body, headers.getContentLength(), adapter.hidesUsage(), decision -> {
                    Refusal refusal = adapter.refusalOf(decision);
                    return new MeteredBody.StreamError(refusal.code().toString(), refusal.message());
                })
                .map(bufferFactory()::wrap);
    }

    /** Holds a write's end back while the usage is still to come. Gateway closes the upstream's connection at that end. */
    private static Mono<Void> onceDrained(Mono<Void> write, UsageTracker usage) {
        return write.onErrorResume(error -> usage.drained().then(Mono.error(error)))
                .then(usage.drained());
    }

    /** Buffers are copied and released at once, since {@code concatMap} discards a {@code Flux.just} that it has passed on already. */
    private static Flux<byte[]> bytesOf(Publisher<? extends DataBuffer> body) {
        return Flux.from(body).map(BodyBuffer::drain).doOnDiscard(DataBuffer.class, BodyBuffer::release);
    }
}
