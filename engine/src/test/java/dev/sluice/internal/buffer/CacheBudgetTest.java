package dev.sluice.internal.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CacheBudgetTest {
    private final CacheBudget budget = new CacheBudget(1_200_000);
    private final Cache<Integer, Integer> first = cache();
    private final Cache<Integer, Integer> second = cache();

    @Test
    void aCacheTakesWhatTheOtherLeavesAndGivesHalfBack() {
        fill(first);
        assertThat(first.estimatedSize()).isEqualTo(1200);

        fill(second);

        assertThat(List.of(first.estimatedSize(), second.estimatedSize())).containsOnly(600L);
    }

    @Test
    void cachesMakeRoomForWhatTheStoreLacks() {
        fill(first);
        budget.makeRoomFor(() -> 500);

        budget.divide();

        assertThat(first.estimatedSize()).isEqualTo(600);
    }

    private Cache<Integer, Integer> cache() {
        Cache<Integer, Integer> cache =
                Caffeine.newBuilder().maximumSize(5000).executor(Runnable::run).build();
        budget.add(cache, 1000);
        return cache;
    }

    private void fill(Cache<Integer, Integer> cache) {
        budget.divide();
        IntStream.range(0, 5000).forEach(i -> cache.put(i, i));
        budget.divide();
    }
}
