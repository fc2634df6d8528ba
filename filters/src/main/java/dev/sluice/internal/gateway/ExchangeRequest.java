package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.body.Body;
import dev.sluice.internal.body.Fields;
import dev.sluice.internal.caller.RouteKey;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Pairs;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;

/**
 * A live request, as limits see it: the path that the client sent, and the headers as filters have left them.
 *
 * @param readCall null for a model call that has not been read
 */
public record ExchangeRequest(
        ServerHttpRequest request,
        RequestPath path,
        ClientAddress address,
        Body body,
        @Nullable Supplier<ModelCall> readCall,
        Map<String, RouteKey.Resolved> resolved)
        implements Request {

    @Override
    public String method() {
        return request.getMethod().name();
    }

    @Override
    public List<String> headers(String name) {
        return request.getHeaders().getOrEmpty(name);
    }

    @Override
    public List<String> queryParameters(String name) {
        return request.getQueryParams().getOrDefault(name, List.of()).stream()
                .map(value -> requireNonNullElse(value, ""))
                .toList();
    }

    @Override
    public List<String> cookies(String name) {
        return Pairs.inCookies(headers(HttpHeaders.COOKIE), name);
    }

    @Override
    public String bodyField(String name) {
        return Fields.valueOf(name, body, request.getQueryParams().keySet());
    }

    @Override
    public boolean hasUnread(Set<String> fields) {
        return body.lacksAnyOf(fields) && (mayCallTools() || !fields.equals(Set.of(TOOLS)));
    }

    @Override
    public List<String> tools() {
        return mayCallTools() ? body.toolCalls().tools(request.getHeaders()) : List.of();
    }

    private boolean mayCallTools() {
        return method().equalsIgnoreCase("POST");
    }

    @Override
    public List<String> bodyValues(String name) {
        return Fields.valuesOf(name, body);
    }

    @Override
    public ModelCall modelCall() {
        return readCall != null ? readCall.get() : requireNonNullElse(ModelCall.ofHead(this), ModelCall.UNREAD);
    }

    @Override
    public boolean hasUnreadModelCall() {
        return readCall == null && ModelCall.ofHead(this) == null;
    }

    @Override
    public @Nullable String resolvedKey(String limitId) {
        RouteKey.Resolved answer = resolved.get(limitId);
        return answer == null ? null : answer.key();
    }

    @Override
    public List<String> hosts() {
        return Stream.concat(
                        headers(HttpHeaders.HOST).stream(),
                        Stream.ofNullable(request.getURI().getHost()))
                .toList();
    }

    @Override
    public long contentLength() {
        return request.getHeaders().getContentLength();
    }
}
