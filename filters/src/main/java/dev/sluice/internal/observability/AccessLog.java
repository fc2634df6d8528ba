package dev.sluice.internal.observability;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.identity.ClientAddresses;
import dev.sluice.internal.identity.RawRequest;
import dev.sluice.internal.identity.RequestIds;
import dev.sluice.internal.identity.ResolvedAddress;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Prices;
import dev.sluice.internal.policy.TokenUsage;
import dev.sluice.internal.proxy.Cut;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import io.netty.channel.Channel;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.ObjectWriter;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** One line of JSON for each request that matched a route. */
public final class AccessLog implements WebFilter, Ordered, DecisionListener, AutoCloseable {
    /** The attribute of an exchange that has how long it waited for a place at its upstream. */
    public static final String WAITED_NANOS = AccessLog.class.getName() + ".waited";

    private static final String ATTRIBUTE = AccessLog.class.getName();
    private static final String WRITTEN = ATTRIBUTE + ".written";

    /** Writes JSON in ASCII, so that no text can steer a terminal or break a line. */
    private static final ObjectWriter JSON = JsonMapper.shared().writer().with(JsonWriteFeature.ESCAPE_NON_ASCII);

    private final ClientAddresses addresses;
    private final LineWriter lines;
    private final TimeSource clock;

    public AccessLog(ClientAddresses addresses, LineWriter lines, TimeSource clock) {
        this.clock = clock;
        this.addresses = addresses;
        this.lines = lines;
    }

    /** Keeps the decision for the request's line. A later decision of the same request may know less of its caller. */
    @Override
    public void decided(DecisionEvent event, ServerWebExchange exchange) {
        DecisionEvent earlier = exchange.getAttribute(ATTRIBUTE);
        exchange.getAttributes().put(ATTRIBUTE, earlier == null ? event : event.after(earlier));
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        long start = System.nanoTime();
        ServerHttpResponse response = exchange.getResponse();
        return chain.filter(exchange)
                .doOnSuccess(done -> writeWhenOver(exchange, start))
                // The filters hear of a cancellation first, and may have a last decision.
                .doFinally(signal -> {
                    if (signal == SignalType.CANCEL) {
                        int unanswered =
                                Cut.of(exchange) == null ? RequestOutcome.CLIENT_LEFT : HttpStatus.BAD_GATEWAY.value();
                        write(exchange, response.isCommitted() ? statusOf(response) : unanswered, start);
                    }
                })
                .doOnError(error -> {
                    if (response.isCommitted()) {
                        if (addresses.of(exchange).raw().isConnected()) {
                            Cut.UPSTREAM.mark(exchange);
                        }
                        write(exchange, statusOf(response), start);
                    } else {
                        // The status is chosen further out.
                        response.beforeCommit(
                                () -> Mono.fromRunnable(() -> write(exchange, statusOf(response), start)));
                    }
                });
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void writeWhenOver(ServerWebExchange exchange, long start) {
        Channel socket = RawRequest.webSocketOf(exchange.getRequest());
        if (socket == null) {
            write(exchange, statusOf(exchange.getResponse()), start);
        } else {
            socket.closeFuture().addListener(closed -> write(exchange, HttpStatus.SWITCHING_PROTOCOLS.value(), start));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void write(ServerWebExchange exchange, int status, long start) {
        Route route = exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        if (route != null && exchange.getAttributes().put(WRITTEN, true) == null) {

            Entry entry = new Entry(
                    route.getId(),
                    RequestIds.of(exchange),
                    exchange.getRequest(),
                    addresses.of(exchange),
                    exchange.getAttribute(ATTRIBUTE),
                    status,
                    Cut.of(exchange),
                    clock.machineTime(),
                    System.nanoTime() - start,
                    exchange.getAttributeOrDefault(WAITED_NANOS, 0L));
            CompletableFuture<UsageEvent> usage = exchange.getAttribute(UsageEvent.ATTRIBUTE);
            if (usage == null) {
                lines.offer(entry.toLine(null));
            } else {
                usage.thenAccept(used -> lines.offer(entry.toLine(used)));
            }
        }
    }

    private static int statusOf(ServerHttpResponse response) {
        return requireNonNullElse(response.getStatusCode(), HttpStatus.OK).value();
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public void close() {
        lines.close();
    }

    private record Entry(
            String route,
            String id,
            ServerHttpRequest request,
            ResolvedAddress source,
            @Nullable DecisionEvent event,

            int status,
            @Nullable Cut cut,
            Instant end,
            long nanos,
            long waitedNanos) {
        String toLine(@Nullable UsageEvent usage) {
            ObjectNode line = JsonMapper.shared()
                    .createObjectNode()
                    .put("time", time().toString())
                    .put("request_id", id)
                    .put("route", route)
                    .put("method", request.getMethod().name())
                    .put("path", pathWithoutParameters())
                    .put("address", source.client().ip().toCanonicalString());
            if (event != null) {
                Caller caller = event.caller();
                line.put("tenant", caller.tenant())
                        .put("key", caller.key())
                        .put("plan", caller.plan())
                        .put(
                                "time_zone",
                                caller.timeZone() == null
                                        ? null
                                        : caller.timeZone().getId())
                        .put("billing_day", caller.billingDay())
                        .put("outcome", event.outcome().toString())
                        .put("limit", event.limit() == null ? null : event.limitName())
                        .put("layers", layersUnlessAll(event));
                putModelCall(event.request(), line);
            }
            if (usage != null) {
                putUsage(usage, line);
            }
            long bytes = request.getHeaders().getContentLength();
            line.put("request_bytes", bytes > 0 ? Long.valueOf(bytes) : null)
                    .put("status", status)
                    .put("cut", cut == null ? null : cut.toString())
                    .put("duration_ms", BigDecimal.valueOf(nanos / 1000, 3))
                    .put("waited_ms", waitedNanos == 0 ? null : BigDecimal.valueOf(waitedNanos / 1000, 3));
            return JSON.writeValueAsString(line.removeNulls());
        }

        /** Adds what a limit has read of a call to a model, from which its reserve can be worked out again. */
        private static void putModelCall(Request read, ObjectNode line) {
            try {
                ModelCall call = read.hasUnreadModelCall() ? ModelCall.FREE : read.modelCall();
                line.put("model", call.model());
                if (!call.isFree()) {
                    line.put("input_estimate", call.inputTokens())
                            .put(
                                    "output_cap",
                                    call.outputCap() == ModelCall.NO_CAP ? null : Long.valueOf(call.outputCap()));
                }
            } catch (UncountableRequestException rejected) {
                // Its status says so.
            }
        }

        private static void putUsage(UsageEvent event, ObjectNode line) {
            TokenUsage tokens = event.usage().tokens();
            if (tokens != null) {
                line.put("input_tokens", tokens.input())
                        .put(
                                "cached_input_tokens",
                                tokens.cachedInput() == 0 ? null : Long.valueOf(tokens.cachedInput()))
                        .put("cache_write_tokens", tokens.cacheWrite() == 0 ? null : Long.valueOf(tokens.cacheWrite()))
                        .put("output_tokens", tokens.output());
                Prices prices = event.prices();
                if (prices != null) {
                    line.put(
                                    "price",
                                    Prices.decimal(
                                            prices.of(event.usage().call().model(), tokens)))
                            .put("currency", prices.currency());
                }
            }
            line.put("estimated", event.isEstimate() ? Boolean.TRUE : null);
        }

        private @Nullable String layersUnlessAll(DecisionEvent event) {
            List<String> met = Stream.of(Layer.values())
                    .filter(layer -> event.layers().contains(layer)
                            && !(layer == Layer.KEY && event.request().isPreflight()))
                    .map(Layer::toString)
                    .toList();
            return met.size() == Layer.values().length ? null : String.join(",", met);
        }

        /**
         * The time of the decision. It is the store's where there is one, since that is the clock which the limits went
         * by.
         */
        private Instant time() {
            return event == null || event.decision().statuses().isEmpty()
                    ? end.minusNanos(nanos).truncatedTo(ChronoUnit.MICROS)
                    : Instant.EPOCH.plus(event.decision().statuses().get(0).time(), ChronoUnit.MICROS);
        }

        /** The path to log. Parameters are a query by another name, and carry such things as session ids. */
        private String pathWithoutParameters() {
            String path = source.raw().path();
            return path.contains(";") ? path.replaceAll(";[^/]*", ";") : path;
        }
    }
}
