package dev.sluice.internal.traffic;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TenantRefusalsTest {
    private static final long START = 6000;

    private final TenantRefusals refusals = new TenantRefusals();

    @Test
    void aRefusalIsForgottenAfterFiveMinutes() {
        refuse("daily", "a", "192.0.2.1", START);
        refuse("daily", "a", "192.0.2.2", START + 120);

        assertThat(refusals.of("acme", START + 299)).singleElement().satisfies(row -> {
            assertThat(row.count()).isEqualTo(2);
            assertThat(row.addresses()).containsExactly("192.0.2.1", "192.0.2.2");
        });
        assertThat(refusals.of("acme", START + 300))
                .map(TenantRefusals.Row::count)
                .containsExactly(1L);
        assertThat(refusals.of("acme", START + 420)).isEmpty();
    }

    @Test
    void manyCountersOfOneLimitDoNotPushOutAnotherLimit() {
        refuse("daily", "a", "192.0.2.1", START);
        IntStream.range(0, 1000).forEach(i -> refuse("login", "user" + i, "192.0.2.1", START));

        assertThat(refusals.of("acme", START))
                .hasSize(21)
                .map(TenantRefusals.Row::limit)
                .containsOnlyOnce("daily");
    }

    @Test
    void replicasRowsOfOneCounterAreAddedUp() {
        refuse("daily", "a", "192.0.2.1", START);
        refuse("daily", "b", "192.0.2.1", START);
        refuse("daily", "b", "192.0.2.1", START);
        List<TenantRefusals.Row> rows = refusals.of("acme", START);

        assertThat(TenantRefusals.sum(Stream.concat(rows.stream(), rows.stream())))
                .map(TenantRefusals.Row::count)
                .containsExactly(4L, 2L);
    }

    private void refuse(String limit, String counter, String address, long now) {
        refusals.note(
                new Top.Subject("acme", "ci", null, limit, false),
                counter,
                null,
                address,
                now,
                () -> new Top.Example(now, address, "pro", null, counter, null));
    }
}
