package dev.sluice.internal.traffic;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class HeavyHittersTest {
    @Test
    void aFloodOfStrangersNeitherGrowsItNorHidesAHeavyHitter() {
        HeavyHitters hitters = new HeavyHitters();
        Top.Example example = new Top.Example(0, null, null, null, null, null);
        for (int i = 0; i < 200_000; i++) {
            hitters.add(
                    new Top.Subject(i > 100_000 && i % 20 == 0 ? "heavy" : "stranger" + i, null, null, "", false),
                    () -> example);
        }

        assertThat(hitters.rows())
                .hasSizeLessThanOrEqualTo(200)
                .filteredOn(row -> "heavy".equals(row.subject().tenant()))
                .singleElement()
                .satisfies(row -> assertThat(row.count()).isBetween(4999L - 2000, 4999L));
    }
}
