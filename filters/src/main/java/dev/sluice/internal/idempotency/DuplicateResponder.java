package dev.sluice.internal.idempotency;

import dev.sluice.internal.response.Refusal;
import java.nio.ByteBuffer;
import java.util.Map;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Answers a request whose key is on record. */
final class DuplicateResponder {
    static final String REPLAYED = "Idempotent-Replayed";

    private DuplicateResponder() {}

    static Mono<Void> answer(
            IdempotencyRecord first, String request, IdempotencyLock.Services services, ServerWebExchange exchange) {
        if (!first.request().equals(request)) {
            return Refusal.plain(
                            HttpStatus.UNPROCESSABLE_CONTENT,
                            Map.of(),
                            "This Idempotency-Key was used for a request with another method, path or body.")
                    .send(exchange);
        }
        ByteBuffer body = first.body();
        if (body != null) {
            return replay(first, body, exchange.getResponse());
        }
        if (first.state() == IdempotencyRecord.State.RUNNING
                && services.clock()
                        .now()
                        .isBefore(first.started().plus(services.settings().longestRun()))) {
            return Refusal.plain(
                            HttpStatus.CONFLICT,
                            Map.of(HttpHeaders.RETRY_AFTER, "1"),
                            "The first request with this Idempotency-Key is still running.")
                    .send(exchange);
        }
        String what = first.state() == IdempotencyRecord.State.ANSWERED
                ? "was answered with status " + first.status() + ", but that response could not be kept."
                : "got no answer, and may or may not have taken effect.";
        return Refusal.plain(
                        HttpStatus.GONE,
                        Map.of(),
                        "The first request with this Idempotency-Key " + what + " It is not run again.")
                .send(exchange);
    }

    /** Headers that this request has been given already, as for CORS, stay as they are. */
    private static Mono<Void> replay(IdempotencyRecord first, ByteBuffer body, ServerHttpResponse response) {
        response.setStatusCode(HttpStatusCode.valueOf(first.status()));
        first.headers().forEach(response.getHeaders()::putIfAbsent);
        response.getHeaders().set(REPLAYED, "true");
        return body.hasRemaining()
                ? response.writeWith(Mono.just(response.bufferFactory().wrap(body)))
                : response.setComplete();
    }
}
