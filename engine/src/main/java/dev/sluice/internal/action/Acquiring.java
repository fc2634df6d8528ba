package dev.sluice.internal.action;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitChain;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Marker;
import dev.sluice.internal.admission.Plan;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.admission.RequestOutcome;
import dev.sluice.internal.lifecycle.Delivery;
import dev.sluice.internal.lifecycle.EndReason;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.lifecycle.Inbound;
import dev.sluice.internal.lifecycle.RequestLifecycle;
import dev.sluice.internal.lifecycle.RequestSummary;
import dev.sluice.internal.policy.Digests;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/**
 * One action on its way through a lifecycle, which ends with the decision. Its charges are final, so they stay for its worker to settle.
 *
 * <p>Its id is a {@link Marker} that is taken with the charges. So the id is on record exactly if they are, whatever reply is lost. The
 * marker's amount is two digests: one of the arguments, which a repeat has to share, and one of the charges, which its permit has to.
 */
public final class Acquiring implements Inbound {
    public static final String ROUTE = "(action)";

    private static final int DIGEST_BITS = 22;
    private static final Rejection OTHER_ARGUMENTS =
            new Rejection(422, "This id has been used within a day, with other arguments. It was not charged again.");

    /** What became of the action. It has a permit if it was admitted, now or before. */
    public record Answer(Decision decision, @Nullable ActionPermit permit) {}

    private final RequestLifecycle lifecycle;
    private final Request request;
    private final Caller caller;
    private final Map<String, List<String>> arguments;
    private final @Nullable String id;
    private final TimeSource clock;
    private final Disposable.Swap work = Disposables.swap();
    private Consumer<RequestSummary> whenEnded = summary -> {};
    private @Nullable Plan plan;
    private ActionPermit.@Nullable Claim claim;
    private int status;

    /** Takes the arguments that describe the action, without its id and its caller. */
    public Acquiring(
            Engine engine,
            RequestLoop loop,
            Request request,
            Caller caller,
            Map<String, List<String>> arguments,
            @Nullable String id) {
        this.lifecycle = new RequestLifecycle(engine, this, loop);
        this.clock = engine.clock;
        this.request = request;
        this.caller = caller;
        this.arguments = arguments;
        this.id = id;
    }

    /** Gives the answer on the loop. Cancelling it ends a wait. */
    public Mono<Answer> run(ToIntFunction<Decision> statusOf, Consumer<RequestSummary> atTheEnd) {
        whenEnded = atTheEnd;
        return Mono.create(sink -> {
            sink.onCancel(lifecycle::clientLeft);
            work.update(lifecycle
                    .loop()
                    .call(() -> lifecycle.decide(ROUTE, LimitChain.WHOLE_POLICY, false))
                    .flatMap(decision -> decision instanceof Decision.Admitted admitted
                            ? lifecycle.inTurn(admitted, () -> Mono.just(decision))
                            : Mono.just(decision))
                    .map(this::answerTo)
                    .subscribe(
                            answer -> {
                                status = statusOf.applyAsInt(answer.decision());
                                lifecycle.completed();
                                sink.success(answer);
                            },
                            error -> {
                                lifecycle.end(EndReason.ERROR);
                                sink.error(error);
                            }));
        });
    }

    private Answer answerTo(Decision decision) {
        if (!decision.isGranted()) {
            return new Answer(decision, null);
        }
        Plan last = requireNonNull(plan);
        LimitStatus marker = decision.statuses().stream()
                .filter(one -> Marker.of(one.charge()) == Marker.ID)
                .findAny()
                .orElse(null);
        if (decision instanceof Decision.Repeated) {
            return repeat(decision, requireNonNull(marker), last);
        }
        List<ActionPermit.Item> items = lifecycle.taken().stream()
                .filter(taken -> Marker.of(taken.charge()) == null)
                .map(taken -> ActionPermit.Item.of(taken.charge(), taken.chargedAt()))
                .toList();
        return new Answer(decision, permit(marker == null ? clock.nowMicros() : marker.time(), last, items));
    }

    /** If the policy has changed the charges since the first time, the permit has none, and so changes none. */
    private Answer repeat(Decision decision, LimitStatus marker, Plan last) {
        long first = marker.charge().quota().capacity() - marker.reading().balance();
        long own = requireNonNull(claim).fingerprint();
        if (first >> DIGEST_BITS != own >> DIGEST_BITS) {
            return new Answer(new Decision.Rejected(OTHER_ARGUMENTS, List.of()), null);
        }
        long time = marker.time() + marker.reading().resetMicros() - Marker.ID.micros();
        return new Answer(
                decision,
                permit(
                        time,
                        last,
                        first != own
                                ? List.of()
                                : costsOf(last)
                                        .map(charge -> ActionPermit.Item.of(charge, time))
                                        .toList()));
    }

    private ActionPermit permit(long time, Plan last, List<ActionPermit.Item> items) {

        String name = claim == null
                ? Long.toHexString(ThreadLocalRandom.current().nextLong()) + Long.toHexString(time)
                : Digests.of(List.of(
                                String.valueOf(caller.tenant()),
                                claim.action(),
                                claim.id(),
                                time + " " + claim.fingerprint()))
                        .substring(0, 22);
        return new ActionPermit(name, time, last.caller(), arguments, items, claim);
    }

    /** It keeps the plan and the claim, since the permit is made of the last ones. */
    @Override
    public Plan complete(Plan next) {
        plan = next;
        claim = id == null
                ? null
                : new ActionPermit.Claim(requireNonNull(request.action()).name(), id, fingerprintOf(next));
        return claim == null ? next : next.withId(claim.chargeFor(caller));
    }

    private long fingerprintOf(Plan of) {
        long ofTheArguments =
                digestOf(new TreeMap<>(arguments) + " " + caller.team() + " " + caller.key() + " " + caller.user());
        long ofTheCharges = digestOf(
                costsOf(of).map(charge -> charge.counter().id() + charge.cost()).collect(Collectors.joining()));
        return (1 + ofTheArguments) << DIGEST_BITS | ofTheCharges;
    }

    private static Stream<Charge> costsOf(Plan of) {
        return of.charges().stream().filter(charge -> Marker.of(charge) == null);
    }

    private static long digestOf(String text) {
        return Integer.toUnsignedLong(ActionPermit.checksumOf(text)) >>> (Integer.SIZE - DIGEST_BITS);
    }

    @Override
    public Request request() {
        return request;
    }

    @Override
    public List<Caller> keyOwners(Policy policy, Instant now) {
        return policy.hasTheKeyOf(caller) ? List.of(caller) : List.of();
    }

    @Override
    public boolean isCostlyToIdentify(Policy policy, Instant now) {
        return false;
    }

    @Override
    public Mono<Caller> identify(Policy policy, Instant now) {
        return Mono.just(policy.enrol(caller));
    }

    @Override
    public Mono<Void> read(Plan.Need need) {
        return Mono.error(new IllegalStateException("An action has no body"));
    }

    @Override
    public boolean isConnected() {
        return !work.isDisposed();
    }

    @Override
    public boolean wasSent() {
        return false;
    }

    @Override
    public Delivery delivery() {
        return Delivery.NOT_SERVED;
    }

    @Override
    public RequestOutcome.Response response() {
        return new RequestOutcome.Response(status, name -> List.of(), isConnected());
    }

    @Override
    public void cancel() {
        work.dispose();
    }

    @Override
    public void ended(RequestSummary summary) {
        whenEnded.accept(summary);
    }
}
