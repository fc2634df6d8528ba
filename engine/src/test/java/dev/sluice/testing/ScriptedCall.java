package dev.sluice.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.lifecycle.Delivery;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.lifecycle.Inbound;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.lifecycle.UsageTracker;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.ActionCall;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.request.ModelCall;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.request.RequestPath;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A call to a model with its lifecycle, and without HTTP. A test plays its client and its upstream. */
public final class ScriptedCall implements Inbound, Request {

    public static final int INPUT_TOKENS = 10;
    public static final int OUTPUT_CAP = 100;

    public final RequestLifecycle lifecycle;
    public final List<RequestSummary> ends = new ArrayList<>();
    public Decision decision;
    public int identifications;
    public int outputCap = OUTPUT_CAP;
    public boolean isSent;

    /** Null unless it is only the request of an action. */
    public ActionCall action;

    public Runnable whenEnded = () -> {};

    private final Disposable.Composite work = Disposables.composite();
    private final Caller caller;
    private final ClientAddress address;
    private boolean isConnected = true;
    private int status;

    /** The status that the upstream gave. It is the first response's, unless a test has set it. */
    public int upstreamStatus;

    public ScriptedCall(Engine engine, RequestLoop loop, String tenant, int host) {
        this(engine, loop, Caller.ofKey(tenant, "pro", "key"), host);
    }

    public ScriptedCall(Engine engine, RequestLoop loop, Caller caller, int host) {
        this.lifecycle = new RequestLifecycle(engine, this, loop);
        this.caller = caller;
        this.address = ClientAddress.of(Addresses.range("10.0." + host / 256 + "." + host % 256), 64, false);
    }

    /** Asks for a decision. A refusal is answered at once, and an admitted request is sent. */
    public ScriptedCall start(LimitChain chain, Runnable whenSent) {
        work.add(lifecycle.decide("route", chain, false).subscribe(made -> {
            decision = made;
            isSent = made instanceof Decision.Admitted;
            if (isSent) {
                whenSent.run();
            } else {
                respond(429, "");
            }
        }));
        return this;
    }

    /** Passes the whole response through the lifecycle, unless the request has been cancelled. An error has a null body. */
    public void respond(int code, String body) {
        if (!work.isDisposed()) {
            status = code;
            upstreamStatus = upstreamStatus == 0 ? code : upstreamStatus;
            UsageTracker usage = lifecycle.usage();
            Flux<byte[]> parts =
                    Mono.justOrEmpty(body).map(text -> text.getBytes(UTF_8)).flux();
            work.add(lifecycle
                    .responding(true)
                    .thenMany(usage == null || body == null ? parts : usage.read(parts, body.length(), false, null))
                    .subscribe(null, null, lifecycle::completed));
        }
    }

    public static String usage(int outputTokens) {
        return "{\"usage\":{\"prompt_tokens\":" + INPUT_TOKENS + ",\"completion_tokens\":" + outputTokens + "}}";
    }

    public void leave() {
        isConnected = false;
        lifecycle.clientLeft();
    }

    public boolean isCancelled() {
        return work.isDisposed();
    }

    @Override
    public Request request() {
        return this;
    }

    @Override
    public List<Caller> keyOwners(Policy policy, Instant now) {
        return policy.hasTheKeyOf(caller) ? List.of(caller) : List.of();
    }

    @Override
    public boolean isCostlyToIdentify(Policy policy, Instant now) {
        return true;
    }

    @Override
    public Mono<Caller> identify(Policy policy, Instant now) {
        identifications++;
        return Mono.just(policy.enrol(caller));
    }

    @Override
    public Mono<Void> read(Plan.Need need) {
        throw new AssertionError("Its body has been read");
    }

    @Override
    public boolean isConnected() {
        return isConnected;
    }

    @Override
    public boolean wasSent() {
        return isSent;
    }

    @Override
    public Delivery delivery() {
        return upstreamStatus >= 300 || !isSent
                ? Delivery.NOT_SERVED
                : upstreamStatus == 0 ? Delivery.UNANSWERED : Delivery.ANSWERED;
    }

    @Override
    public RequestOutcome.Response response() {
        return new RequestOutcome.Response(status, name -> List.of(), isConnected);
    }

    @Override
    public void cancel() {
        work.dispose();
    }

    @Override
    public void ended(RequestSummary summary) {
        ends.add(summary);
        whenEnded.run();
    }

    @Override
    public String method() {
        return "POST";
    }

    @Override
    public RequestPath path() {
        return new RequestPath(action == null ? "/v1/chat/completions" : action.path());
    }

    @Override
    public ActionCall action() {
        return action;
    }

    @Override
    public ClientAddress address() {
        return address;
    }

    @Override
    public List<String> headers(String name) {
        return List.of();
    }

    @Override
    public List<String> queryParameters(String name) {
        return List.of();
    }

    @Override
    public List<String> cookies(String name) {
        return List.of();
    }

    @Override
    public String bodyField(String name) {
        return "";
    }

    @Override
    public ModelCall modelCall() {
        return new ModelCall("model", false, INPUT_TOKENS, outputCap, false);
    }

    @Override
    public long contentLength() {
        return 0;
    }
}
