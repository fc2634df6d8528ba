package dev.sluice.internal.traffic;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.admission.Decision;
import dev.sluice.internal.admission.Rejection;
import dev.sluice.internal.lifecycle.DecisionEvent;
import dev.sluice.internal.lifecycle.Engine;
import dev.sluice.internal.request.Request;
import dev.sluice.internal.time.RequestLoop;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.request.Caller;
import dev.sluice.testing.ScriptedCall;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class TrafficTest {

    private static final Instant START = Instant.parse("2027-01-15T12:00:05Z");

    private Instant now = START;
    private final Traffic traffic = new Traffic(() -> now);

    @Test
    void aBurstIsGoneAfterFiveMinutesAlsoFromAReplicaThatHasStoppedReporting() {
        Request request = new ScriptedCall(
                new Engine(null, null, null, List.of(), TimeSource.system()), RequestLoop.NONE, "acme", 1);
        traffic.concluded(new DecisionEvent(
                "route",
                Set.of(),
                request,
                Caller.ANONYMOUS,
                List.of(),
                new Decision.Rejected(Rejection.NO_KEY, List.of()),
                0,
                null));

        now = START.plusSeconds(289);
        Top report = traffic.top();
        assertThat(report.callers())
                .singleElement()
                .returns("(401)", row -> row.subject().limit());

        now = START.plusSeconds(301);
        for (Top top : List.of(traffic.top(), Top.sum(List.of(report), false, now))) {
            assertThat(top.callers()).isEmpty();
            assertThat(top.requests()).isZero();
        }
    }
}
