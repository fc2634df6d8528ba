package dev.sluice.internal.admission;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.Policy;
import dev.sluice.request.Caller;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class InterventionsTest {

    private static final Intervention.Numbers ONE = new Intervention.Numbers(1, 1, "one");

    @Test
    void aBlockHasRoomBesideAThousandOverrides() {
        Interventions overrides = new Interventions(
                IntStream.range(0, 1000).mapToObj(i -> of("t" + i, ONE)).toList());

        assertThat(List.of(of("new", ONE), of("t1", ONE), of("new", null)))
                .map(next -> overrides.hasRoomFor(next, Instant.EPOCH))
                .containsExactly(false, true, true);
    }

    @Test
    void aBlockOfATeamHoldsForItsKeysAlone() {
        Caller team = new Caller("acme", "pro", null, null).withTeam("research");
        Target target = Target.ofCaller(team, null);
        Interventions blocks =
                new Interventions(List.of(new Intervention(target.id(), target, null, Instant.MAX, null, "")));

        assertThat(List.of(team.withKey("k1"), team.withTeam("sales"), team.withTeam(null)))
                .map(caller -> blocks.blockOn(caller, Policy.EMPTY, Instant.EPOCH) != null)
                .containsExactly(true, false, false);
    }

    private static Intervention of(String tenant, Intervention.Numbers numbers) {
        Target target = Target.ofCaller(new Caller(tenant, "pro", null, null), null);
        return new Intervention(target.id(), target, numbers, Instant.MAX, null, "");
    }
}
