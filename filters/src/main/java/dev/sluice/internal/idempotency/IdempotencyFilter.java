package dev.sluice.internal.idempotency;

import dev.sluice.internal.body.BodyBuffer;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.gateway.ExchangeAdapter;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import dev.sluice.request.Caller;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Sends the first request with a key upstream, and answers its repeats from the record. */
record IdempotencyFilter(
        IdempotencyLock.Services services, ExchangeBuffers buffers, boolean required, Duration bodyDeadline, int order)
        implements GatewayFilter, Ordered {
    private static final String HEADER = "Idempotency-Key";
    private static final String ATTRIBUTE = IdempotencyFilter.class.getName();
    private static final Set<String> SAFE_METHODS = Set.of("GET", "HEAD", "OPTIONS", "TRACE");
    private static final Set<String> NEED_A_KEY = Set.of("POST", "PATCH");
    private static final int MAX_KEY_LENGTH = 255;
    /** What a request keeps in memory. Once its client has left, no cap on connections bounds that. */
    private static final int BYTES_OF_A_CONNECTION = 32 * 1024;

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        String method = exchange.getRequest().getMethod().name();
        // The draft standard has the key in quotes, and most clients leave them out.
        List<String> keys = headers.getOrEmpty(HEADER).stream()
                .map(key -> key.strip().replaceFirst("^\"(.*)\"$", "$1"))
                .distinct()
                .toList();
        if (keys.isEmpty() && required && NEED_A_KEY.contains(method)) {
            return refuse(HttpStatus.BAD_REQUEST, "Send an Idempotency-Key, such as a random UUID.", exchange);
        }

        if (keys.isEmpty()
                || SAFE_METHODS.contains(method)
                || exchange.getAttributes().put(ATTRIBUTE, true) != null) {
            return next.filter(exchange);
        }
        if (keys.size() > 1 || keys.get(0).isEmpty() || keys.get(0).length() > MAX_KEY_LENGTH) {
            return refuse(
                    HttpStatus.BAD_REQUEST,
                    "Send one Idempotency-Key, of 1 to " + MAX_KEY_LENGTH + " characters.",
                    exchange);
        }
        return ExchangeAdapter.step(
                exchange,
                adapter -> adapter.lifecycle()
                        .identify()
                        .map(caller -> Mono.defer(() -> filter(exchange, next, caller, keys.get(0))))
                        .onErrorResume(
                                UncountableRequestException.class,
                                why -> Mono.just(Refusal.uncountable(why).send(exchange)))
                        .flatMap(Function.identity()));
    }

    private Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain next, Caller caller, String key) {
        KeyedRequest keyed = new KeyedRequest(
                key,
                caller,
                credentialsIn(exchange.getRequest().getHeaders()),
                buffers.addresses().of(exchange).client().network());
        if (!keyed.canBeRecorded()) {
            return next.filter(exchange);
        }
        BodyBuffer body =
                new BodyBuffer((int) services.settings().maxRequestSize().toBytes(), buffers.reservation(exchange));
        // A request that is cut short here has claimed nothing.
        return body.read(
                        BodyBuffer.takeBodyOf(exchange),
                        bodyDeadline,
                        ExchangeAdapter.lifecycleOf(exchange).loop())
                .doOnCancel(body::close)
                .then(Mono.defer(() -> {
                    UncountableRequestException failure = body.failure();
                    if (failure == null) {
                        return underLock(exchange, next, keyed, body);
                    }
                    body.close();
                    return Refusal.uncountable(failure).send(exchange);
                }));
    }

    private List<String> credentialsIn(HttpHeaders headers) {
        return services.settings().credentials().stream()
                .flatMap(name -> headers.getOrEmpty(name).stream()
                        .filter(value -> !value.isBlank())
                        .map(value -> name.toLowerCase(Locale.ROOT) + ":" + value))
                .toList();
    }

    /**
     * Runs the request under its key's lock. From then on, a client that leaves stops nothing until the outcome is on
     * record, or has taken too long.
     */
    private Mono<Void> underLock(
            ServerWebExchange exchange, GatewayFilterChain next, KeyedRequest keyed, BodyBuffer body) {
        RequestLifecycle lifecycle = ExchangeAdapter.lifecycleOf(exchange);
        RequestDigest request = new RequestDigest(
                exchange, buffers.addresses().of(exchange).raw().path(), body.bytes());
        IdempotencyLock lock = new IdempotencyLock(services, keyed, request.stored(), lifecycle.loop());
        BufferBudget.Reservation responseReservation = buffers.reservation(exchange);
        BufferBudget.Reservation connectionReservation = buffers.reservation(exchange);
        RecordedResponse response = new RecordedResponse(
                exchange, lock, services.settings().maxResponseSize().toBytes(), responseReservation);
        lifecycle.outliveClient(Mono.defer(() -> connectionReservation.resize(BYTES_OF_A_CONNECTION)
                ? response.whenRecorded()
                        .timeout(
                                services.settings().longestRun(),
                                Mono.empty(),
                                lifecycle.loop().timers())
                : Mono.empty()));
        return lock.take()
                .map(obstacle -> obstacle instanceof IdempotencyLock.Obstacle.Earlier earlier
                        ? DuplicateResponder.answer(earlier.stored(), request, Sender.of(keyed), services, exchange)
                        : ((IdempotencyLock.Obstacle.Refused) obstacle)
                                .refusal()
                                .send(exchange))
                .switchIfEmpty(Mono.fromSupplier(
                        () -> run(body.replayIn(exchange).response(response).build(), next, lock, response)))
                .flatMap(Function.identity())
                .doFinally(signal -> {
                    body.close();
                    responseReservation.close();
                    connectionReservation.close();
                });
    }

    private static Mono<Void> run(
            ServerWebExchange exchange, GatewayFilterChain next, IdempotencyLock lock, RecordedResponse response) {
        return next.filter(exchange)
                .then(response.record(new byte[0]))
                .onErrorResume(error -> response.recordFailure(error).then(Mono.error(error)))
                .doOnCancel(() -> lock.endedWithoutAnAnswer().subscribe());
    }

    private static Mono<Void> refuse(HttpStatus status, String detail, ServerWebExchange exchange) {
        return Refusal.plain(status, Map.of(), detail).send(exchange);
    }

    @Override
    public int getOrder() {
        return order;
    }
}
