package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.body.Body;
import dev.sluice.internal.body.ToolCalls;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.Refusal;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Refuses a call of a tool in JSON-RPC. To a client, any status but 200 is a failure of the transport, which its model never reads. */
final class ToolRefusals {

    private ToolRefusals() {}

    /** Any other request gets the usual refusal. */
    static Mono<Void> send(Refusal refusal, Decision decision, Body body, ServerWebExchange exchange) {
        ToolCalls calls;
        try {
            calls = body.toolCalls();
        } catch (UncountableRequestException unreadable) {
            return refusal.send(exchange);
        }
        if (refusal.status().isSameCodeAs(HttpStatus.BAD_REQUEST)
                && !calls.agreeWith(exchange.getRequest().getHeaders())) {
            return refusal.send(exchange, refusal.status(), MediaType.APPLICATION_JSON, calls.mismatch());
        }
        Object answer = decision instanceof Decision.Rejected ? null : calls.refusal(refusal.message());
        return answer == null
                ? refusal.send(exchange)
                : refusal.send(exchange, HttpStatus.OK, MediaType.APPLICATION_JSON, answer);
    }
}
