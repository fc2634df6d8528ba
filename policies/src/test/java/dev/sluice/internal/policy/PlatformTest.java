package dev.sluice.internal.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.load.Policies;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlatformTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            priorities: [Pro, free]      | 0 1 2 3
            priorities: free, pro        | 1 0 2 3
            priorities: [anonymous, pro] | 1 2 2 0
            version: 1                   | 0 0 0 1
            """)
    void listedPlansGoFirstThenTheOthersAndThenAnonymous(String line, String ranks) {
        Platform platform = Policies.load(
                        line + "\nplans: {anonymous: reject, pro: unlimited, free: unlimited, trial: unlimited}")
                .orThrow()
                .platform();

        assertThat(Stream.of("pro", "free", "trial", "anonymous").map(plan -> "" + platform.rankOf(plan)))
                .containsExactly(ranks.split(" "));
    }
}
