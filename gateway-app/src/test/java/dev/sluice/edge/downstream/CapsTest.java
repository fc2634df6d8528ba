package dev.sluice.edge.downstream;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CapsTest {

    private final List<String> evicted = new ArrayList<>();

    private final class Open implements ConnectionCap.Member {
        private final String name;
        private final long since;

        /** The name's first letter is the owner. A name that ends in ! is busy. */
        Open(String name, long since) {
            this.name = name;
            this.since = since;
        }

        @Override
        public String owner() {
            return name.substring(0, 1);
        }

        @Override
        public boolean isBusy() {
            return name.endsWith("!");
        }

        @Override
        public long since() {
            return since;
        }

        @Override
        public void evict() {
            evicted.add(name);
        }
    }

    @ParameterizedTest
    @CsvSource({"b1 a1 a2 a3, a1", "b1 a1! a2 a3, a2", "a1! a2! b1 c1, b1", "a1! a2! a3! b1!, ''"})
    void onlyIdleConnectionsAreEvictedAndFirstOfTheOwnerWithTheMost(String names, String expected) {
        ConnectionCap<Open> cap = new ConnectionCap<>(3, Runnable::run);
        long time = 0;

        for (String name : names.split(" ", -1)) {
            assertThat(cap.add(new Open(name, time++))).isTrue();
        }

        assertThat(String.join(" ", evicted)).isEqualTo(expected);
    }

    @Test
    void connectionsAreBoundedEvenIfNoSweepComes() {
        ConnectionCap<Open> cap = new ConnectionCap<>(8000, sweep -> {});

        assertThat(IntStream.range(0, 10_000)
                        .filter(i -> cap.add(new Open("a", i)))
                        .count())
                .isEqualTo(9000);
    }

    @Test
    void aFloodLeavesPlacesForOtherOwnersRequests() {
        RequestCap cap = new RequestCap(80, () -> 0);

        assertThat(Stream.of("flood", "second", "third", "flood")
                        .map(owner -> IntStream.range(0, 100)
                                .filter(i -> cap.tryAdd(owner))
                                .count()))
                .containsExactly(80L, 5L, 3L, 0L);
        assertThat(IntStream.range(0, 100).filter(i -> cap.tryAdd("other " + i)).count())
                .isEqualTo(2);

        IntStream.range(0, 11).forEach(i -> cap.remove("flood"));
        assertThat(cap.tryAdd("flood")).isTrue();
        assertThat(cap.size()).isEqualTo(80);
    }
}
