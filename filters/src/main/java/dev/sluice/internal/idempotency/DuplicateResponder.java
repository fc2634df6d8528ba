package dev.sluice.internal.idempotency;

import dev.sluice.internal.response.Cors;
import dev.sluice.internal.response.Refusal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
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
            IdempotencyRecord first,
            RequestDigest request,
            Sender sender,
            IdempotencyLock.Services services,
            ServerWebExchange exchange) {
        if (!request.matches(first)) {
            return Refusal.plain(
                            HttpStatus.UNPROCESSABLE_CONTENT,
                            Map.of(),
                            "This Idempotency-Key was used for a request with another method, path or body.")
                    .send(exchange);
        }
        boolean isOwn = first.sender() == null || first.sender().shares(sender);
        ByteBuffer body = first.body();
        if (body != null && isOwn) {
            return replay(first, body, exchange);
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
        String what = !isOwn
                ? "came from another user or with other credentials, so its response is not shown."
                : first.state() == IdempotencyRecord.State.ANSWERED
                        ? "was answered with status " + first.status() + ", but that response could not be kept."
                        : "got no answer, and may or may not have taken effect.";
        return Refusal.plain(
                        HttpStatus.GONE,
                        Map.of(),
                        "The first request with this Idempotency-Key " + what + " It is not run again.")
                .send(exchange);
    }

    /** Headers that this request has been given already, as for CORS, stay as they are. */
    private static Mono<Void> replay(IdempotencyRecord first, ByteBuffer body, ServerWebExchange exchange) {
        ServerHttpResponse response = exchange.getResponse();
        response.setStatusCode(HttpStatusCode.valueOf(first.status()));
        first.headers().forEach((name, values) -> response.getHeaders().putIfAbsent(name, new ArrayList<>(values)));
        response.getHeaders().set(REPLAYED, "true");
        Cors.expose(List.of(REPLAYED), exchange);
        return body.hasRemaining()
                ? response.writeWith(Mono.just(response.bufferFactory().wrap(body)))
                : response.setComplete();
    }
}
