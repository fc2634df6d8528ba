package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.client.Grant;
import dev.sluice.internal.action.Acquiring;
import dev.sluice.internal.action.ActionPermit;
import dev.sluice.internal.action.Permits;
import dev.sluice.internal.action.TrueCost;
import dev.sluice.internal.address.RawRequest;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Marker;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.algorithm.Quota;
import dev.sluice.internal.gateway.AccessLog;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.ResponseFormat;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.internal.response.JsonResponse;
import dev.sluice.internal.response.QuotaHeaders;
import dev.sluice.internal.response.Refusal;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.upstream.RequestIds;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The commands of workers: {@code acquire}, {@code settle} and {@code renew}. They run on an event loop, and fail with a {@link Refused}. */
public record ActionCommands(
        Engine engine,
        Permits permits,
        Supplier<CallerArguments> callerArguments,
        ActionCallers callers,
        QuotaHeaders headers,
        @Nullable AccessLog log) {
    static final Set<String> NAMES = Set.of("acquire", "settle", "renew");

    private static final List<String> OF_ACQUIRE = Stream.of(
                    SyntheticRequest.OF_AN_ACTION, ActionCallers.ARGUMENTS, List.of("api-key", "id"))
            .flatMap(List::stream)
            .toList();
    private static final List<String> OF_A_TRUE_COST = List.of("cost", "input-tokens", "output-tokens");

    /** Who has sent a command. */
    record Worker(String address, String requestId, RequestLoop loop) {}

    /** A refusal, and the statuses for its headers. */
    static final class Refused extends RuntimeException {
        final transient Refusal refusal;
        final transient List<LimitStatus> statuses;

        Refused(Refusal refusal, List<LimitStatus> statuses) {
            super(null, null, false, false);
            this.refusal = refusal;
            this.statuses = statuses;
        }
    }

    /** Answers a call of the admin API. */
    Mono<Void> answer(String name, Call call) {
        ServerWebExchange exchange = call.exchange();
        RequestLoop loop = RawRequest.loopOf(RawRequest.channelOf(exchange.getRequest()));
        return Mono.defer(() -> {
                    call.token().require(AdminToken.Scope.ACQUIRE);
                    return run(name, call.arguments(), new Worker(call.peer(), RequestIds.of(exchange), loop));
                })
                .onErrorMap(AdminException.class, why -> refused(why.status(), String.valueOf(why.getMessage())))
                .flatMap(grant -> JsonResponse.send(exchange, HttpStatus.OK, MediaType.APPLICATION_JSON, grant))
                .onErrorResume(Refused.class, refused -> {
                    headers.write(refused.statuses, ResponseFormat.DEFAULT, exchange);
                    return refused.refusal.sendProblem(exchange);
                });
    }

    Mono<Grant> run(String name, Arguments arguments, Worker worker) {
        return Mono.defer(() -> switch (name) {
                    case "acquire" -> acquire(arguments.allow(OF_ACQUIRE), worker);
                    case "settle" ->
                        settle(arguments.allow("permit refund " + String.join(" ", OF_A_TRUE_COST)), worker);
                    default -> renew(arguments.allow("permit"), worker);
                })
                .onErrorMap(ActionCommands::asRefused);
    }

    private Mono<Grant> acquire(Arguments arguments, Worker worker) {
        CallerArguments known = callerArguments.get();
        known.checkAction(arguments);
        Arguments described = arguments.only(SyntheticRequest.OF_AN_ACTION);
        Request request = new SyntheticRequest(described, known.address(described));
        return callers.find(arguments, known, worker.address(), worker.loop())
                .flatMap(caller -> new Acquiring(
                                engine, worker.loop(), request, caller, described.values(), arguments.get("id"))
                        .run(this::statusOf, summary -> log(summary, request, worker, false)))
                .flatMap(answer -> answerTo(answer, request, worker));
    }

    /** A repeat renews its lease, and is told of none if that has ended. */
    private Mono<Grant> answerTo(Acquiring.Answer answer, Request request, Worker worker) {
        Decision decision = answer.decision();
        ActionPermit permit = answer.permit();
        if (permit == null) {
            return Mono.error(
                    new Refused(Refusal.of(decision, engine.clock.now()).forAWorker(), decision.statuses()));
        }
        boolean isRepeat = decision instanceof Decision.Repeated;
        Mono<Boolean> isLeased = !isRepeat || !permit.holdsSlots()
                ? Mono.just(permit.holdsSlots())
                : permits.renew(permit, request, worker.loop())
                        .thenReturn(true)
                        .onErrorReturn(
                                error -> error instanceof UncountableRequestException why
                                        && why.status() == HttpStatus.GONE.value(),
                                false);
        return isLeased.map(leased -> granted(permit, isRepeat, decision.statuses(), leased));
    }

    private Mono<Grant> settle(Arguments arguments, Worker worker) {
        ActionPermit permit = permitIn(arguments);
        Request request = requestOf(permit);
        return permits.settle(
                        permit,
                        request,
                        trueCostIn(arguments),
                        worker.loop(),
                        summary -> log(summary, request, worker, true))
                .map(settled -> granted(permit, settled.isRepeat(), settled.statuses(), false));
    }

    private Mono<Grant> renew(Arguments arguments, Worker worker) {
        ActionPermit permit = permitIn(arguments);
        return permits.renew(permit, requestOf(permit), worker.loop())
                .thenReturn(granted(permit, false, List.of(), permit.holdsSlots()));
    }

    private static TrueCost trueCostIn(Arguments arguments) {
        if (!arguments.has("refund")) {
            return new TrueCost(
                    false,
                    arguments.count("cost", 0),
                    arguments.count("input-tokens", 0),
                    arguments.count("output-tokens", 0));
        }
        if (!"true".equalsIgnoreCase(arguments.get("refund"))
                || OF_A_TRUE_COST.stream().anyMatch(arguments::has)) {
            throw AdminException.wrongUsage("Expected either refund=true or the true cost");
        }
        return TrueCost.REFUND;
    }

    private static ActionPermit permitIn(Arguments arguments) {
        return arguments.require("permit", ActionPermit::of);
    }

    private Request requestOf(ActionPermit permit) {
        Arguments described = new Arguments(permit.arguments());
        return new SyntheticRequest(described, callerArguments.get().address(described));
    }

    private static Grant granted(ActionPermit permit, boolean isRepeat, List<LimitStatus> statuses, boolean isLeased) {
        Map<String, BigDecimal> remaining = new LinkedHashMap<>();
        for (LimitStatus status : statuses) {
            Limit limit = status.limit();
            if (Marker.of(status.charge()) == null
                    && !limit.isMeter()
                    && !limit.quota().shadow()) {
                remaining.put(
                        limit.name(), limit.cost().decimal(status.reading().remaining()));
            }
        }
        return new Grant(permit.toText(), isRepeat, remaining, isLeased ? Long.valueOf(Quota.LEASE.toSeconds()) : null);
    }

    private int statusOf(Decision decision) {
        return (decision.isGranted()
                        ? HttpStatus.OK
                        : Refusal.of(decision, engine.clock.now()).forAWorker().status())
                .value();
    }

    private void log(RequestSummary summary, Request request, Worker worker, boolean isSettlement) {
        if (log != null) {
            log.write(
                    summary,
                    new AccessLog.Head(
                            worker.requestId(),
                            Acquiring.ROUTE,
                            request.method(),
                            requireNonNull(request.action()).path(),
                            request.address().proxy()
                                    ? worker.address()
                                    : request.address().ip().toCanonicalString(),
                            0,
                            false,
                            isSettlement));
        }
    }

    /** Commands word their errors for the command line, where an argument starts with dashes and an unknown name is a 404. */
    private static Throwable asRefused(Throwable error) {
        if (error instanceof AdminException why) {
            return refused(
                    why.status() == HttpStatus.NOT_FOUND ? HttpStatus.BAD_REQUEST : why.status(),
                    String.valueOf(why.getMessage()).replaceAll("(?<=^| )--(?=[a-z])", ""));
        }
        if (StoreException.first(error) instanceof StoreException) {
            return refused(HttpStatus.SERVICE_UNAVAILABLE, "The store does not answer.");
        }
        return error instanceof UncountableRequestException why
                ? new Refused(Refusal.uncountable(why), List.of())
                : error;
    }

    private static Refused refused(HttpStatus status, String detail) {
        return new Refused(Refusal.of(new Rejection(status.value(), detail)), List.of());
    }
}
