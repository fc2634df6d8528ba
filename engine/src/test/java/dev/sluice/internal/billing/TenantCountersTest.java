package dev.sluice.internal.billing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;

class TenantCountersTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 7, 50, 100, 101})
    void tenantsComeOnceAndByNameWhateverTheSizeOfAPart(int size) {
        Flux<Account> twice = Flux.just("new", "old")
                .concatMap(plan -> Flux.range(0, 100)
                        .map(i -> new Account("t" + (100 + i * 37 % 100), plan, null, null, false, null)));

        assertThat(TenantCounters.inParts(twice, size).collectList().block())
                .isEqualTo(IntStream.range(100, 200)
                        .mapToObj(i -> new Account("t" + i, "new", null, null, false, null))
                        .toList());
    }
}
