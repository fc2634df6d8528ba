package dev.sluice.internal.lifecycle;

import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.UncountableRequestException;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.List;
import reactor.core.publisher.Mono;

/** A request, as its adapter shows it to the lifecycle. The lifecycle calls it on the request's loop. */
public interface Inbound {

    /** The request as limits see it now, with what has been read of its body. */
    Request request();

    /** The owners of the request's known keys. This asks no service, and verifies no token. */
    List<Caller> keyOwners(Policy policy, Instant now);

    /** Whether {@link #identify} would verify a token or ask a service. */
    boolean isCostlyToIdentify(Policy policy, Instant now);

    /** Finds the caller. It throws, or fails with, an {@link UncountableRequestException}. */
    Mono<Caller> identify(Policy policy, Instant now);

    /** Hears who the caller is, before anything is charged. It may throw an {@link UncountableRequestException}. */
    default void identified(Caller caller) {}

    /** Reads what a plan needs, after which {@link #request} has it. */
    Mono<Void> read(Plan.Need need);

    /** Adds to each plan what is to be acquired with its charges, as the id of an action is. */
    default Plan complete(Plan plan) {
        return plan;
    }

    /** Hears that the request is going to wait. */
    default void waits() {}

    boolean isConnected();

    /** Whether the request has been handed on towards its upstream, and so may have run. */
    boolean wasSent();

    Delivery delivery();

    /** The head of the response, once the adapter has reported that there is one. */
    RequestOutcome.Response response();

    /** Stops all work on the request. */
    void cancel();

    /** Hears of the end, after which the lifecycle calls nothing more. */
    default void ended(RequestSummary summary) {}
}
