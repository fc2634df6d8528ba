package dev.sluice.internal.gateway;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.address.RawRequest;
import dev.sluice.internal.address.ResolvedAddress;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.body.Body;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.lifecycle.Decider;
import dev.sluice.internal.lifecycle.Delivery;
import dev.sluice.internal.lifecycle.Download;
import dev.sluice.internal.lifecycle.Inbound;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.lifecycle.UsageTracker;
import dev.sluice.internal.metering.BodyEdit;
import dev.sluice.internal.metering.ModelRequest;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.RefusalContext;
import dev.sluice.internal.upstream.RequestIds;
import dev.sluice.request.Caller;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import java.time.Instant;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClientResponse;

/** Shows an exchange to its lifecycle, and carries out what that decides. */
public final class ExchangeAdapter implements Inbound, RefusalContext {

    final LifecycleFilter services;
    final Attempts attempts;

    final RequestContent content;
    private final @Nullable Channel channel;
    private final RequestLifecycle lifecycle;
    private final Disposable.Swap work = Disposables.swap();
    private final List<Runnable> cleanUp = new ArrayList<>(0);

    /** The exchange as the latest of Sluice's filters has it, with any body that was read put back. */
    private volatile ServerWebExchange exchange;

    // These two are immutable, so it does no harm if two threads work them out.
    private @Nullable ResolvedAddress address;
    private @Nullable RequestPath path;

    /** The filters that have prepared the request for its upstream, and do so again for each of Retry's attempts. */
    private final IdentityHashMap<Object, OnwardRequest> onward = new IdentityHashMap<>(1);

    ExchangeAdapter(LifecycleFilter services, ServerWebExchange exchange) {
        this.services = services;
        this.exchange = exchange;
        this.attempts = new Attempts(exchange);
        this.channel = RawRequest.channelOf(exchange.getRequest());
        this.lifecycle = new RequestLifecycle(services.engine(), this, RawRequest.loopOf(channel));
        this.content = new RequestContent(services, lifecycle.loop(), cleanUp::add);
        exchange.getAttributes().put(ATTRIBUTE, this);
    }

    public static ExchangeAdapter of(ServerWebExchange exchange) {
        return exchange.getRequiredAttribute(ATTRIBUTE);
    }

    public static RequestLifecycle lifecycleOf(ServerWebExchange exchange) {
        return of(exchange).lifecycle;
    }

    /** Runs a filter's step on the request's loop. Retry may run the chain again after a refusal, and then finds nothing to do. */
    public static Mono<Void> step(ServerWebExchange exchange, Function<ExchangeAdapter, Mono<Void>> step) {
        ExchangeAdapter adapter = of(exchange);
        if (!adapter.lifecycle.loop().isCurrent()) {
            return adapter.lifecycle.loop().call(() -> step(exchange, step));
        }
        adapter.exchange = exchange;
        return adapter.lifecycle.hasEnded() ? Mono.empty() : step.apply(adapter);
    }

    public RequestLifecycle lifecycle() {
        return lifecycle;
    }

    ServerWebExchange exchange() {
        return exchange;
    }

    void run(Disposable chain) {
        work.update(chain);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    void endIfClientLeaves() {
        if (channel != null) {
            ChannelFutureListener left = closed -> lifecycle.clientLeft();
            lifecycle.loop().run(() -> {
                if (!lifecycle.hasEnded()) {
                    cleanUp.add(() -> channel.closeFuture().removeListener(left));
                    channel.closeFuture().addListener(left);
                }
            });
        }
    }

    /** Takes the request through a chain of limits, unless it has passed that, and then answers it or lets it go on. */
    Mono<Void> limit(Object filter, String route, LimitChain chain, boolean routeSheds, GatewayFilterChain next) {
        Decider decider = lifecycle.decider();
        if (decider != null && decider.hasPassed(chain)) {
            OnwardRequest again = onward.get(filter);
            return next.filter(again == null ? exchange : again.applyTo(exchange));
        }
        return lifecycle
                .decide(route, chain, routeSheds)
                .flatMap(decision -> decision instanceof Decision.Admitted admitted
                        ? lifecycle.inTurn(admitted, () -> followed(next.filter(prepared(filter))))
                        : refuse(decision));
    }

    /** Notes what comes of the attempt that is under way, if a cost depends on that. A limit with a late order is met during one. */
    Mono<Void> followed(Mono<Void> rest) {
        return lifecycle.usage() == null || !wasSent()
                ? rest
                : rest.doOnSuccess(done -> attempts.succeed())
                        .doOnError(attempts::fail)
                        .doOnCancel(attempts::cancel);
    }

    /** The exchange with which an admitted request goes on. */
    private ServerWebExchange prepared(Object filter) {
        exchange = content.stopReadingAhead(exchange);
        Caller caller = requireNonNull(lifecycle.decider()).caller();
        if (!caller.equals(Caller.ANONYMOUS)) {
            exchange.getAttributes().put(Caller.ATTRIBUTE, caller);
        }
        if (lifecycle.usage() == null && !lifecycle.countsRequestBytes()) {
            return exchange;
        }
        OnwardRequest changes = new OnwardRequest(lifecycle, hidesUsage() ? List.of() : edits());
        onward.put(filter, changes);
        return changes.applyTo(exchange);
    }

    private List<BodyEdit> edits() {
        UsageTracker usage = lifecycle.usage();
        ModelRequest read = content.modelRequest();
        return usage != null && usage.countsTokens() && read != null ? read.edits() : List.of();
    }

    /** Whether the request was edited to make its stream report its usage. */
    boolean hidesUsage() {
        return onward.values().stream().anyMatch(changes -> !changes.edits().isEmpty());
    }

    Mono<Void> refuse(Decision decision) {
        Refusal refusal = refusalOf(decision);
        Body body = content.withToolCalls();
        return body == null ? refusal.send(exchange) : ToolRefusals.send(refusal, decision, body, exchange);
    }

    Refusal refusalOf(Decision decision) {
        return decision instanceof Decision.Rejected rejected
                        && rejected.rejection().equals(Rejection.NO_KEY)
                ? Refusal.of(services.callers().sources().noKey())
                : Refusal.of(decision, services.clock().now());
    }

    @Override
    public ResponseFormat format() {
        List<ResponseFormat> formats = services.engine().responseFormats();
        return formats.isEmpty()
                ? ResponseFormat.DEFAULT
                : ResponseFormat.first(
                        formats, exchange.getRequest().getMethod().name(), path());
    }

    @Override
    public void refused() {
        Optional.ofNullable(lifecycle.download()).ifPresent(Download::stop);
    }

    @Override
    public String requestId() {
        return RequestIds.of(exchange);
    }

    @Override
    public Request request() {
        return content.with(exchange.getRequest(), path(), address().client());
    }

    private ResolvedAddress address() {
        if (address == null) {
            address = services.addresses().of(exchange);
        }
        return address;
    }

    private RequestPath path() {
        if (path == null) {
            path = new RequestPath(address().raw().path());
        }
        return path;
    }

    @Override
    public List<Caller> keyOwners(Policy policy, Instant now) {
        return services.callers().keyOwners(exchange, policy, now);
    }

    @Override
    public boolean isCostlyToIdentify(Policy policy, Instant now) {
        return services.callers().isCostly(exchange, policy, now);
    }

    @Override
    public Mono<Caller> identify(Policy policy, Instant now) {
        return services.callers().identify(exchange, policy, now);
    }

    @Override
    public void identified(Caller caller) {
        ExchangeBuffers.belongTo(caller, exchange);
    }

    @Override
    public Mono<Void> read(Plan.Need need) {
        return content.read(need, exchange, path())
                .doOnNext(again -> exchange = again)
                .then();
    }

    @Override
    public void waits() {
        content.readAhead(exchange);
    }

    @Override
    public boolean isConnected() {
        return channel == null || channel.isActive();
    }

    @Override
    public boolean wasSent() {
        return attempts.count() > 0;
    }

    @Override
    public Delivery delivery() {
        return attempts.delivery();
    }

    @Override
    public RequestOutcome.Response response() {
        return new RequestOutcome.Response(
                requireNonNullElse(exchange.getResponse().getStatusCode(), HttpStatus.OK)
                        .value(),
                this::responseHeader,
                isConnected());
    }

    /** A response header as the upstream sent it, since a route may well keep it from the client. */
    private List<String> responseHeader(String name) {
        HttpClientResponse upstream = exchange.getAttribute(ServerWebExchangeUtils.CLIENT_RESPONSE_ATTR);
        List<String> sent =
                upstream == null ? List.of() : upstream.responseHeaders().getAll(name);
        return sent.isEmpty() ? exchange.getResponse().getHeaders().getOrEmpty(name) : sent;
    }

    @Override
    public void cancel() {
        work.dispose();
    }

    @Override
    public void ended(RequestSummary summary) {
        cleanUp.forEach(Runnable::run);
        DecisionTrace.put(summary.decisions(), exchange);
        AccessLog log = services.log();
        Route route = exchange.getAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
        if (log != null && route != null) {
            log.write(summary, AccessLog.Head.of(exchange, route, address()));
        }
    }
}
