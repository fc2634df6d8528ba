package dev.sluice.internal.response;

import java.util.Arrays;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/** An answer from the gateway itself, which no cache keeps and a page on any origin can read. */
public final class JsonResponse {
    private JsonResponse() {}

    public static Mono<Void> send(ServerWebExchange exchange, HttpStatusCode status, MediaType type, Object body) {
        ServerHttpResponse response = exchange.getResponse();
        byte[] json = bytesOf(body);
        response.setStatusCode(status);
        response.getHeaders().setContentType(type);
        response.getHeaders().setContentLength(json.length);
        response.getHeaders().setCacheControl("no-store");
        response.getHeaders().set(HttpHeaders.DATE, HttpDate.now());
        Cors.allowReading(exchange);
        return response.writeWith(Mono.just(response.bufferFactory().wrap(json)));
    }

    public static byte[] bytesOf(Object body) {
        byte[] json = JsonMapper.shared().writeValueAsBytes(body);
        byte[] line = Arrays.copyOf(json, json.length + 1);
        line[json.length] = '\n';
        return line;
    }
}
