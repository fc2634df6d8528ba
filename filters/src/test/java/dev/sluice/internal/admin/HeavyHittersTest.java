package dev.sluice.internal.admin;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class HeavyHittersTest {
    @Test
    void aFloodOfStrangersNeitherGrowsItNorHidesAHeavyHitter() {
        HeavyHitters<String> hitters = new HeavyHitters<>();
        for (int i = 0; i < 1_000_000; i++) {
            hitters.add(i > 500_000 && i % 100 == 0 ? "heavy" : "stranger" + i);
        }

        Map<String, Long> counts = new HashMap<>();
        hitters.addTo(counts);
        assertThat(counts).hasSizeLessThanOrEqualTo(1000);
        assertThat(counts.get("heavy")).isBetween(4999L - 2000, 4999L);
    }
}
