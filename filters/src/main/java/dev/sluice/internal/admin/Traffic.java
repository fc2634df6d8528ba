package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.admin.Top.Subject;
import dev.sluice.internal.observability.DecisionEvent;
import dev.sluice.internal.observability.DecisionListener;
import dev.sluice.internal.policy.Limit;
import dev.sluice.request.Caller;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;

/** This replica's last five minutes, in bounded memory. */
public final class Traffic implements DecisionListener {
    /** Names that no limit can have. */
    private static final String BLOCKED = "(blocked)";

    private static final String SHED = "(shed)";

    private static final int MINUTES = 5;

    /** So many sets of counts, so that event loops seldom wait for each other. */
    private static final int STRIPES = 8;

    private static final class Minute {
        private final long number;
        private final AtomicLongArray admitted = new AtomicLongArray(60);
        private final AtomicLongArray refused = new AtomicLongArray(60);
        private final AtomicLongArray shed = new AtomicLongArray(60);
        private final HeavyHitters<Subject> limits = new HeavyHitters<>();
        private final HeavyHitters<Subject> callers = new HeavyHitters<>();

        private final List<HeavyHitters<Subject>> users =
                Stream.generate(HeavyHitters<Subject>::new).limit(STRIPES).toList();

        Minute(long number) {
            this.number = number;
        }

        synchronized void note(DecisionEvent decided, String limit, boolean shadow) {
            Caller caller = decided.caller();
            String ip = caller.tenant() == null ? decided.request().address().network() : null;
            limits.add(new Subject(null, null, null, limit, shadow));
            callers.add(new Subject(caller.tenant(), caller.key(), ip, limit, shadow));
        }

        void noteAdmitted(DecisionEvent decided) {
            String tenant = decided.caller().tenant();
            Subject user = new Subject(
                    tenant, null, tenant == null ? decided.request().address().network() : null, "", false);
            HeavyHitters<Subject> stripe = users.get(Math.floorMod(user.hashCode(), STRIPES));
            synchronized (stripe) {
                stripe.add(user);
            }
        }

        synchronized void addTo(Map<Subject, Long> byLimit, Map<Subject, Long> byCaller, Map<Subject, Long> byUser) {
            for (HeavyHitters<Subject> stripe : users) {
                synchronized (stripe) {
                    stripe.addTo(byUser);
                }
            }
            limits.addTo(byLimit);
            callers.addTo(byCaller);
        }
    }

    private final InstantSource clock;

    /** The five whole minutes before this one, and this one. */
    private final AtomicReferenceArray<@Nullable Minute> minutes = new AtomicReferenceArray<>(MINUTES + 1);

    public Traffic(InstantSource clock) {
        this.clock = clock;
    }

    @Override
    public void decided(DecisionEvent decided, ServerWebExchange exchange) {
        for (Limit limit : decided.shadowRefusals()) {
            minute(clock.millis() / 60_000).note(decided, limit.name(), true);
        }
    }

    @Override
    public void concluded(DecisionEvent decided) {
        long second = clock.millis() / 1000;
        Minute minute = minute(second / 60);
        if (decided.outcome() == DecisionEvent.Outcome.ADMITTED) {
            minute.admitted.incrementAndGet((int) (second % 60));
            minute.noteAdmitted(decided);
        } else if (decided.limit() != null || decided.outcome() == DecisionEvent.Outcome.BLOCKED) {
            minute.refused.incrementAndGet((int) (second % 60));
            minute.note(
                    decided, decided.limit() == null ? BLOCKED : decided.limit().name(), false);
        } else if (decided.outcome() == DecisionEvent.Outcome.SHED) {
            minute.shed.incrementAndGet((int) (second % 60));
            minute.note(decided, SHED, false);
        }
    }

    Top top() {
        long now = clock.millis() / 60_000;
        Map<Subject, Long> limits = new HashMap<>();
        Map<Subject, Long> callers = new HashMap<>();
        Map<Subject, Long> users = new HashMap<>();
        List<Top.Second> seconds = new ArrayList<>();
        for (long number = now - MINUTES; number <= now; number++) {
            Minute minute = minutes.get(Math.floorMod(number, minutes.length()));
            if (minute != null && minute.number == number) {
                minute.addTo(limits, callers, users);
                IntStream.range(0, 60)
                        .mapToObj(second -> new Top.Second(
                                minute.number * 60 + second,
                                minute.admitted.get(second),
                                minute.refused.get(second),
                                minute.shed.get(second)))
                        .filter(second -> second.requests() > 0)
                        .forEach(seconds::add);
            }
        }
        return new Top(
                seconds.stream().mapToLong(Top.Second::requests).sum(),
                Top.ranked(limits),
                Top.ranked(callers),
                Top.ranked(users),
                seconds,
                false);
    }

    private Minute minute(long number) {
        int place = Math.floorMod(number, minutes.length());
        Minute known = minutes.get(place);
        return known != null && known.number == number
                ? known
                : requireNonNull(minutes.updateAndGet(
                        place, other -> other != null && other.number == number ? other : new Minute(number)));
    }
}
