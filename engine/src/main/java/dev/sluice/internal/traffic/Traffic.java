package dev.sluice.internal.traffic;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.admission.Subjects;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.RequestListener;
import dev.sluice.internal.traffic.Top.Subject;
import dev.sluice.request.Caller;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This replica's last five minutes, in bounded memory. They are kept in slots of ten seconds, of which none is older than that. */
public final class Traffic implements RequestListener {

    private static final int SECONDS_IN_A_SLOT = 10;

    /** A digest, or a path's variable that is long enough to be a secret. */
    private static final Pattern LONG_VALUE = Pattern.compile("(?<!\\bip|\\bmodel)(=\\S{4})\\S{12,}");

    /** So many sets of counts, so that event loops seldom wait for each other. */
    private static final int STRIPES = 8;

    private static final class Slot {
        private final long number;
        private final AtomicLongArray admitted = new AtomicLongArray(SECONDS_IN_A_SLOT);
        private final AtomicLongArray refused = new AtomicLongArray(SECONDS_IN_A_SLOT);
        private final AtomicLongArray shed = new AtomicLongArray(SECONDS_IN_A_SLOT);
        private final HeavyHitters limits = new HeavyHitters();
        private final HeavyHitters callers = new HeavyHitters();
        private final List<HeavyHitters> users =
                Stream.generate(HeavyHitters::new).limit(STRIPES).toList();

        Slot(long number) {
            this.number = number;
        }

        /** Takes the charge that was refused, if a limit refused it. */
        void noteRefused(DecisionEvent event, String limit, @Nullable Charge charge) {
            boolean shadow = charge != null && charge.quota().shadow();
            limits.add(new Subject(null, null, null, limit, shadow), this::anyExample);
            callers.add(subjectOf(event, limit, charge), () -> exampleOf(event, charge));
        }

        Top.Example exampleOf(DecisionEvent event, @Nullable Charge charge) {
            Caller caller = event.caller();
            return new Top.Example(
                    start(),
                    event.request().address().network(),
                    caller.plan(),
                    caller.team(),
                    charge == null ? null : charge.counter().id(),
                    charge == null ? null : shortened(Subjects.describe(charge, event.request(), caller)));
        }

        static Subject subjectOf(DecisionEvent event, String limit, @Nullable Charge charge) {
            return new Subject(
                    event.caller().tenant(),
                    event.caller().key(),
                    addressUnlessKnown(event),
                    limit,
                    charge != null && charge.quota().shadow());
        }

        void noteAdmitted(DecisionEvent event) {
            Subject user = new Subject(event.caller().tenant(), null, addressUnlessKnown(event), "", false);
            users.get(Math.floorMod(user.hashCode(), STRIPES)).add(user, this::anyExample);
        }

        Stream<Top.Second> seconds() {
            return IntStream.range(0, SECONDS_IN_A_SLOT)
                    .mapToObj(second -> new Top.Second(
                            start() + second, admitted.get(second), refused.get(second), shed.get(second)))
                    .filter(second -> second.requests() > 0);
        }

        private long start() {
            return number * SECONDS_IN_A_SLOT;
        }

        private Top.Example anyExample() {
            return new Top.Example(start(), null, null, null, null, null);
        }

        /** Examples are written to the store, so they keep only the start of such a value. */
        private static @Nullable String shortened(@Nullable String subject) {
            return subject == null ? null : LONG_VALUE.matcher(subject).replaceAll("$1…");
        }

        private static @Nullable String addressUnlessKnown(DecisionEvent event) {
            return event.caller().tenant() == null ? event.request().address().network() : null;
        }
    }

    private final InstantSource clock;
    private final TenantRefusals ofTenants = new TenantRefusals();
    private final AtomicReferenceArray<@Nullable Slot> slots =
            new AtomicReferenceArray<>(Top.SECONDS / SECONDS_IN_A_SLOT);

    public Traffic(InstantSource clock) {
        this.clock = clock;
    }

    @Override
    public void decided(DecisionEvent event) {
        for (LimitStatus status : event.decision().statuses()) {
            if (status.reading().isExceeded() && !status.refuses()) {
                slotOf(clock.millis() / 1000).noteRefused(event, status.limit().name(), status.charge());
                noteForItsTenant(event, status.limit().name(), status.charge());
            }
        }
    }

    /** What no limit has refused is listed under a name that no limit can have. */
    @Override
    public void concluded(DecisionEvent event) {
        long second = clock.millis() / 1000;
        Slot slot = slotOf(second);
        int place = (int) (second % SECONDS_IN_A_SLOT);
        Decision decision = event.decision();
        if (decision.isGranted()) {
            slot.admitted.incrementAndGet(place);
            slot.noteAdmitted(event);
            return;
        }
        (decision instanceof Decision.Shed ? slot.shed : slot.refused).incrementAndGet(place);
        if (decision instanceof Decision.Refused refused) {
            Charge charge = refused.binding().charge();
            slot.noteRefused(event, charge.limit().name(), charge);
            refused.violated()
                    .forEach(status -> noteForItsTenant(event, status.limit().name(), status.charge()));
        } else {
            Object why = decision instanceof Decision.Rejected rejected
                    ? rejected.rejection().status()
                    : event.outcome();
            slot.noteRefused(event, "(" + why + ")", null);
            noteForItsTenant(event, "(" + why + ")", null);
        }
    }

    private void noteForItsTenant(DecisionEvent event, String limit, @Nullable Charge charge) {
        if (event.caller().tenant() != null || event.decision() instanceof Decision.Blocked) {
            long second = clock.millis() / 1000;
            ofTenants.note(
                    Slot.subjectOf(event, limit, charge),
                    charge == null ? null : charge.counter().id(),
                    event.decision() instanceof Decision.Blocked blocked
                            ? blocked.block().id()
                            : null,
                    event.request().address().network(),
                    second,
                    () -> slotOf(second).exampleOf(event, charge));
        }
    }

    public List<TenantRefusals.Row> refusalsOf(String tenant) {
        return ofTenants.of(tenant, clock.millis() / 1000);
    }

    public Top top() {
        long now = clock.millis() / 1000 / SECONDS_IN_A_SLOT;
        List<Slot> recent = LongStream.rangeClosed(now - slots.length() + 1, now)
                .boxed()
                .flatMap(number -> Stream.ofNullable(slots.get(Math.floorMod(number, slots.length())))
                        .filter(slot -> slot.number == number))
                .toList();
        return Top.of(
                recent.stream().flatMap(slot -> slot.limits.rows().stream()),
                recent.stream().flatMap(slot -> slot.callers.rows().stream()),
                recent.stream().flatMap(slot -> slot.users.stream()).flatMap(stripe -> stripe.rows().stream()),
                recent.stream().flatMap(Slot::seconds),
                false);
    }

    private Slot slotOf(long second) {
        long number = second / SECONDS_IN_A_SLOT;
        int place = Math.floorMod(number, slots.length());
        Slot known = slots.get(place);
        return known != null && known.number == number
                ? known
                : requireNonNull(slots.updateAndGet(
                        place, other -> other != null && other.number == number ? other : new Slot(number)));
    }
}
