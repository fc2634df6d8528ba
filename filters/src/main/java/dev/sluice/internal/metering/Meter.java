package dev.sluice.internal.metering;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.identity.BodyBuffer;
import dev.sluice.internal.identity.RawRequest;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.Permit;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.limiter.Step;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.proxy.Cut;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.response.Refusal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Reads what one request has used from its response, and settles that with the request's permits. */
public final class Meter {

    private static final Set<String> STREAM_TYPES = Set.of("event-stream", "x-ndjson");

    /** How long the usage is waited for after an answer's end, if its client leaves. */
    private static final Duration LONGEST_DRAIN = Duration.ofSeconds(2);

    private final ServerWebExchange exchange;
    private final RawRequest raw;
    private final RateLimiter limiter;

    private final List<Permit> permits = new CopyOnWriteArrayList<>();
    private final ResponseScanner scanner = new ResponseScanner();
    private final AtomicBoolean settling = new AtomicBoolean();
    private final CompletableFuture<RequestOutcome.Usage> settled = new CompletableFuture<>();
    private volatile ModelCall call = ModelCall.FREE;
    private volatile List<BodyEdit> edits = List.of();
    private volatile @Nullable CompletableFuture<?> drained;
    private volatile int status;
    private volatile boolean isWhole;

    private volatile boolean isCut;

    public Meter(ServerWebExchange exchange, RawRequest raw, RateLimiter limiter) {
        this.exchange = exchange;
        this.raw = raw;
        this.limiter = limiter;
    }

    public void add(Permit permit, List<Charge> charges) {
        permits.add(permit);
        for (Charge charge : charges) {
            if (charge.limit().cost() instanceof Cost.ResponseJson json) {
                scanner.want(json.path());
            }
        }
    }

    /** Has it count the tokens of this request. False if it does already. */
    public boolean countTokensOf(ModelRequest request) {
        boolean isNew = call.isFree();
        call = request.call();
        edits = request.edits();
        return isNew;
    }

    /** The exchange with a request whose stream reports its usage. The client does not get to see that report. */
    public ServerWebExchange askForUsage(ServerWebExchange next) {
        if (edits.isEmpty()) {
            return next;
        }
        long length = next.getRequest().getHeaders().getContentLength();
        long growth = edits.stream().mapToLong(BodyEdit::growth).sum();
        ServerHttpRequest longer = length < 0
                ? next.getRequest()
                : next.getRequest()
                        .mutate()
                        .headers(headers -> headers.setContentLength(length + growth))
                        .build();
        return next.mutate()
                .request(edited(longer, edits, next.getResponse().bufferFactory()))
                .build();
    }

    /** The exchange with a response that is read, and that the upstream is asked not to compress. */
    public ServerWebExchange watch(ServerWebExchange next) {
        return next.mutate()
                .request(request -> request.header(HttpHeaders.ACCEPT_ENCODING, "identity"))
                .response(metered(next.getResponse()))
                .build();
    }

    public CompletableFuture<RequestOutcome.Usage> whenSettled() {
        return settled;
    }

    /** Completes at once, unless the answer is over and its usage is still to come. */
    public CompletableFuture<?> whenDrained() {
        return drained == null ? CompletableFuture.completedFuture(true) : drained;
    }

    public boolean hasClient() {
        return raw.isConnected();
    }

    /** Settles the usage as it is now. Only the first call counts. */
    public void settle() {
        if (!settling.getAndSet(true)) {
            RequestOutcome.Usage usage = usage();
            permits.forEach(permit -> permit.settle(usage));
            settled.complete(usage);
        }
    }

    private RequestOutcome.Usage usage() {
        synchronized (scanner) {
            return new RequestOutcome.Usage(call, tokens(), scanner.numbers(), isWhole);
        }
    }

    /** Whether tokens were used that the upstream did not report. */
    public boolean isEstimate() {
        synchronized (scanner) {
            return !scanner.isExact() && !TokenUsage.NONE.equals(tokens());
        }
    }

    /** An error costs nothing, nor does a request that never left. A client that hangs up pays for what it caused. */
    private @Nullable TokenUsage tokens() {
        boolean wasSent = exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR) != null;
        boolean hasFailed = status == 0 ? raw.isConnected() : status >= HttpStatus.MULTIPLE_CHOICES.value();
        if (!wasSent || hasFailed || call.isFree() || (scanner.hasError() && scanner.tellsNothing())) {
            return TokenUsage.NONE;
        }
        return isWhole && scanner.tellsNothing() && call.outputCap() != 0 ? null : scanner.tokens(call.inputTokens());
    }

    private static ServerHttpRequest edited(
            ServerHttpRequest request, List<BodyEdit> edits, DataBufferFactory buffers) {
        return new ServerHttpRequestDecorator(request) {
            @Override
            public Flux<DataBuffer> getBody() {
                return Flux.defer(() -> {
                    AtomicLong offset = new AtomicLong();
                    return bytesOf(super.getBody())
                            .map(part -> buffers.wrap(BodyEdit.apply(edits, part, offset.getAndAdd(part.length))));
                });
            }
        };
    }

    private ServerHttpResponse metered(ServerHttpResponse response) {
        return new ServerHttpResponseDecorator(response) {
            @Override
            public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
                return onceDrained(super.writeWith(read(bytesOf(body), this)));
            }

            @Override
            public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
                return onceDrained(super.writeAndFlushWith(
                        read(Flux.from(body).concatMap(Meter::bytesOf), this).map(Mono::just)));
            }
        };
    }

    /** The body's end waits for the store, so that the client's next request finds the usage there. */
    private Flux<DataBuffer> read(Flux<byte[]> body, ServerHttpResponse response) {
        status = requireNonNullElse(response.getStatusCode(), HttpStatus.OK).value();
        HttpHeaders headers = response.getHeaders();
        String type = requireNonNullElse(headers.getFirst(HttpHeaders.CONTENT_TYPE), "")
                .toLowerCase(Locale.ROOT);
        if (STREAM_TYPES.stream().anyMatch(type::contains) && headers.getContentLength() >= 0) {
            headers.remove(HttpHeaders.CONTENT_LENGTH);
            headers.set(HttpHeaders.TRANSFER_ENCODING, "chunked");
        }
        AtomicLong unsent = new AtomicLong(headers.getContentLength());
        boolean canChange = unsent.get() < 0;
        Mono<Void> end = Mono.defer(() -> {
            isWhole = !isCut;
            settle();
            return Mono.when(permits.stream().map(Permit::written).toList())
                    .publishOn(Schedulers.fromExecutor(raw.eventLoop()));
        });
        Flux<byte[]> passed = new MeteredBody(scanner, !edits.isEmpty() && canChange, () -> canChange ? step() : null)
                .of(body)
                .delayUntil(part -> !canChange && unsent.addAndGet(-part.length) == 0 ? end : Mono.empty())
                .concatWith(end.then(Mono.empty()))
                .publish(1)
                .refCount();
        return passed.doOnNext(part -> {
                    // Many clients leave as soon as an answer has finished. A second subscriber reads on to its usage.
                    if (drained == null && scanner.awaitsUsage()) {
                        drained = passed.take(LONGEST_DRAIN)
                                .onErrorComplete()
                                .then()
                                .toFuture();
                    }
                })
                .map(response.bufferFactory()::wrap);
    }

    /** Gateway closes the upstream's connection when a write fails. */
    private Mono<Void> onceDrained(Mono<Void> write) {
        Mono<Void> wait = Mono.fromFuture(this::whenDrained, true).then();
        return write.onErrorResume(error -> wait.then(Mono.error(error))).then(wait);
    }

    /** Buffers are copied and released at once, since {@code concatMap} discards a {@code Flux.just} that it has passed on already. */
    private static Flux<byte[]> bytesOf(Publisher<? extends DataBuffer> body) {
        return Flux.from(body).map(BodyBuffer::drain).doOnDiscard(DataBuffer.class, BodyBuffer::release);
    }

    /** What takes more of each budget that the stream has outrun, and is empty if it got that; null if there is none. */
    private @Nullable Mono<Refusal> step() {
        RequestOutcome.Usage soFar = usage();
        List<Step> steps =
                permits.stream().flatMap(permit -> permit.keepUp(soFar)).toList();
        return steps.isEmpty()
                ? null
                : Flux.fromIterable(steps)
                        .concatMap(step -> step.take(limiter, raw.eventLoop()))
                        .next()
                        .doOnNext(refused -> {
                            isCut = true;
                            Cut.LIMIT.mark(exchange);
                        })
                        .map(refused -> refused instanceof Acquisition.Failed failed
                                ? Refusal.unavailable(failed.why())
                                : Refusal.of(new Decision.Refused(refused.statuses())));
    }
}
