package dev.sluice.internal.gateway;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.identity.Callers;
import dev.sluice.internal.identity.UnidentifiedException;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Endpoint;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.JsonResponse;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.response.Waits;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.Reading;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Tells a caller where it stands with each limit of the policy that is its own. */
public final class RateLimitStatusHandler {
    /** Otherwise one request, for the price of one, could make the store read hundreds of counters. */
    private static final int MOST_READ = 20;

    private final Callers callers;
    private final Function<Operation.Inspect, Mono<StoreResult>> store;

    public RateLimitStatusHandler(Callers callers, Function<Operation.Inspect, Mono<StoreResult>> store) {
        this.callers = callers;
        this.store = store;
    }

    Mono<Void> send(ServerWebExchange exchange) {
        RequestState state = exchange.getRequiredAttribute(RequestState.ATTRIBUTE);
        return Mono.defer(() -> callers.identify(exchange, state.policy()))
                .flatMap(caller -> {
                    Intervention block = state.interventions().blockOn(caller, state.policy());
                    if (block != null) {
                        return Refusal.blocked(block.target().kind(), block.until(), Instant.now())
                                .send(exchange);
                    }
                    return state.policy().rejects(caller)
                            ? Refusal.unauthorized().send(exchange)
                            : send(caller, state, exchange);
                })
                .onErrorResume(
                        UncountableRequestException.class,
                        why -> Refusal.uncountable(why).send(exchange))
                .onErrorResume(
                        UnidentifiedException.class,
                        why -> Refusal.unidentified().send(exchange));
    }

    private Mono<Void> send(Caller caller, RequestState state, ServerWebExchange exchange) {
        Request request = state.request(exchange);
        List<String> wanted = request.queryParameters("limit");
        List<Limit> limits = new ArrayList<>(state.policy().limitsOf(caller));
        limits.removeIf(limit -> limit.quota().shadow()
                || limit.coverage().isExempt(request.address(), caller)
                || !(wanted.isEmpty() || wanted.contains(limit.name())));
        state.interventions().override(limits, caller);
        limits.sort(Comparator.comparing(limit -> !limit.coverage().hasEveryEndpoint()));
        AtomicInteger read = new AtomicInteger();
        return Flux.fromIterable(limits)
                .flatMapSequential(limit -> isOwn(limit, request, caller) && read.incrementAndGet() <= MOST_READ
                        ? store.apply(new Operation.Inspect(Charge.of(limit, request, caller), false))
                                .map(result -> describe(limit, result))
                                .onErrorReturn(describe(limit, null))
                        : Mono.just(describe(limit, null)))
                .collectList()
                .publishOn(Schedulers.fromExecutor(state.raw().eventLoop()))
                .flatMap(described -> {
                    Map<String, Object> body = new LinkedHashMap<>();
                    body.put("tenant", caller.tenant());
                    body.put("plan", caller.plan());
                    body.put("limits", described);
                    return JsonResponse.send(exchange, HttpStatus.OK, MediaType.APPLICATION_JSON, body);
                });
    }

    /** A field of the body tells of someone's account, a path variable is not known here, and a global counter is everyone's. */
    private static boolean isOwn(Limit limit, Request request, Caller caller) {
        return limit.by().stream().allMatch(by -> switch (by.kind()) {
                    case BODY, PATH -> false;
                    case GLOBAL -> limit.perTenant();
                    default -> true;
                })
                && Subjects.byAddress(limit, request, caller).stream()
                        .noneMatch(by -> by.kind().isNamed());
    }

    private static Map<String, Object> describe(Limit limit, @Nullable StoreResult result) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("name", limit.name());
        fields.put("rule", limit.inWords());
        fields.put("by", limit.by().stream().map(By::toString).toList());
        if (!limit.coverage().hasEveryEndpoint()) {
            fields.put(
                    "match",
                    limit.coverage().match().stream().map(Endpoint::toString).toList());
        }
        fields.put("limit", limit.quota().capacity());
        if (result != null) {
            Reading reading = result.readings().get(0);
            fields.put("used", result.used());
            fields.put("remaining", reading.remaining());
            if (!limit.quota().isInFlight()) {
                fields.put("reset", Waits.seconds(reading.resetMicros()));
            }
        }
        return fields;
    }
}
