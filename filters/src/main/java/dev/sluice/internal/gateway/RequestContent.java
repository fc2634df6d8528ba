package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.body.Body;
import dev.sluice.internal.body.BodyReader;
import dev.sluice.internal.body.ModelRequestReader;
import dev.sluice.internal.body.ReadAhead;
import dev.sluice.internal.caller.RouteKey;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.time.RequestLoop;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What limits have had read of a request beyond its head: fields of its body, its call to a model, and the keys that resolvers give it. */
final class RequestContent {

    private final LifecycleFilter services;
    private final RequestLoop loop;
    private final Consumer<Runnable> atTheEnd;
    private Body body = Body.UNREAD;
    private Set<String> fields = Set.of();
    private volatile @Nullable ModelRequest modelRequest;
    private Map<String, RouteKey.Resolved> resolved = Map.of();
    private @Nullable ReadAhead readAhead;

    /** Takes what runs a step when the request ends. */
    RequestContent(LifecycleFilter services, RequestLoop loop, Consumer<Runnable> atTheEnd) {
        this.services = services;
        this.loop = loop;
        this.atTheEnd = atTheEnd;
    }

    Request with(ServerHttpRequest head, RequestPath path, ClientAddress address) {
        ModelRequest read = modelRequest;
        return new ExchangeRequest(head, path, address, body, read == null ? null : read::orThrow, resolved);
    }

    @Nullable
    ModelRequest modelRequest() {
        return modelRequest;
    }

    /** The body if it has been read for calls of tools; else null. */
    @Nullable
    Body withToolCalls() {
        return fields.contains(Request.TOOLS) ? body : null;
    }

    /** Reads what a plan needs, and gives the exchange with the body put back. A body that is read again keeps the earlier fields. */
    Mono<ServerWebExchange> read(Plan.Need need, ServerWebExchange exchange, RequestPath path) {
        if (need.modelCall()) {
            return services.modelRequests()
                    .read(exchange, path, loop, atTheEnd)
                    .doOnNext(read -> modelRequest = read.request())
                    .map(ModelRequestReader.Read::exchange);
        }
        fields = Stream.concat(fields.stream(), need.fields().stream()).collect(Collectors.toSet());
        return services.bodies()
                .read(exchange, fields, loop, atTheEnd)
                .doOnNext(read -> body = read.body())
                .map(BodyReader.Read::exchange);
    }

    /** Asks the resolvers of limits, each once. */
    Mono<Void> resolve(Map<String, RouteKey> keys, ServerWebExchange exchange) {
        resolved = new HashMap<>(resolved);
        return Flux.fromIterable(keys.entrySet())
                .filter(key -> !resolved.containsKey(key.getKey()))
                .concatMap(key ->
                        key.getValue().resolve(exchange, loop).doOnNext(answer -> resolved.put(key.getKey(), answer)))
                .then();
    }

    /** Begins to read the body of a request that waits, unless that has been read. */
    void readAhead(ServerWebExchange exchange) {
        if (readAhead == null && body == Body.UNREAD && modelRequest == null) {
            readAhead = ReadAhead.of(exchange, services.bodies().buffers(), atTheEnd);
        }
    }

    /** Stops that, and gives the exchange with the whole body. */
    ServerWebExchange stopReadingAhead(ServerWebExchange exchange) {
        ReadAhead reading = readAhead;
        readAhead = null;
        return reading == null ? exchange : reading.finish();
    }
}
