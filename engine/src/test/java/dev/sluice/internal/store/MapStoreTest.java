package dev.sluice.internal.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.store.redis.RedisStore;
import dev.sluice.internal.store.sql.SqlSettings;
import dev.sluice.internal.store.sql.SqlStore;
import dev.sluice.testing.Limiter;
import dev.sluice.testing.Loopback;
import dev.sluice.testing.MariaDb;
import dev.sluice.testing.RedisServer;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

@ParameterizedClass
@ValueSource(strings = {"memory", "redis", "sql"})
@Tag("slow")
class MapStoreTest {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final Deque<AutoCloseable> started = new ArrayDeque<>();
    private static MapStore maps;

    @org.junit.jupiter.params.Parameter
    String kind;

    @BeforeParameterizedClassInvocation
    static void start(String kind) {
        maps = switch (kind) {
            case "redis" ->
                closedLater(RedisStore.open(
                                Limiter.redisSettings("url="
                                        + closedLater(RedisServer.started()).url()),
                                null,
                                "sluice",
                                InstantSource.system()))
                        .maps();
            case "sql" ->
                closedLater(SqlStore.open(new SqlSettings(
                                "r2dbc:mariadb://" + Loopback.HOST + ":"
                                        + closedLater(new MariaDb()).port(),
                                "sluice",
                                "sluice",
                                "p@ss",
                                Map.of())))
                        .maps();
            default -> new MemoryMapStore(10_000);
        };
    }

    @AfterParameterizedClassInvocation
    static void stop() throws Exception {
        while (!started.isEmpty()) {
            started.pop().close();
        }
    }

    @Test
    void aMapOfManyPagesIsReadWholeAndApartFromItsNeighbours() {
        Map<String, String> entries =
                IntStream.range(0, 1300).boxed().collect(Collectors.toMap(i -> "{f" + i, i -> "é'" + i));
        maps.putAll("map", Map.of("{f1", "old"), HOUR).block();
        maps.putAll("map", entries, HOUR).block();
        maps.putAll("map:2", Map.of("other", "x"), HOUR).block();

        assertThat(maps.entries("map")
                        .collectMap(Map.Entry::getKey, Map.Entry::getValue)
                        .block())
                .isEqualTo(entries);
        assertThat(maps.get("map", "{f1").block()).isEqualTo("é'1");
        assertThat(maps.get("map", "other").blockOptional()).isEmpty();
        assertThat(maps.entries("none").count().block()).isZero();
    }

    @Test
    void ofManyThatPutAFieldAtOnceAllLearnTheSameWinner() {
        assertThat(Flux.range(0, 8)
                        .flatMap(i -> maps.putIfAbsent("claim", "by", "replica " + i, HOUR)
                                .subscribeOn(Schedulers.boundedElastic()))
                        .distinct()
                        .collectList()
                        .block())
                .singleElement()
                .asString()
                .startsWith("replica ");
    }

    @Test
    void ofManyThatReplaceAValueAtOnceOneSucceeds() {
        maps.putAll("turn", Map.of("a", "first", "b", "stays"), HOUR).block();

        assertThat(Flux.range(0, 8)
                        .flatMap(i -> maps.replace("turn", "a", "first", "é" + i, HOUR)
                                .subscribeOn(Schedulers.boundedElastic()))
                        .collectList()
                        .block())
                .containsOnlyOnce(true);
        assertThat(maps.replace("turn", "none", "", "new", HOUR).block()).isFalse();
        assertThat(maps.replace("turn", "b", "other", null, HOUR).block()).isFalse();
        assertThat(maps.replace("turn", "a", maps.get("turn", "a").block(), null, HOUR)
                        .block())
                .isTrue();
        assertThat(maps.entries("turn").collectList().block()).containsExactly(Map.entry("b", "stays"));
    }

    @Test
    void aMapExpires() {
        maps.putAll("brief", Map.of("a", "b"), Duration.ofMillis(50)).block();

        await().until(() -> maps.entries("brief").count().block() == 0);
    }

    private static <T extends AutoCloseable> T closedLater(T resource) {
        started.push(resource);
        return resource;
    }
}
