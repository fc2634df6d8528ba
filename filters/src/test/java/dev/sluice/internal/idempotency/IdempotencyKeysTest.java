package dev.sluice.internal.idempotency;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.internal.admission.LimitStatus;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.LocalRateLimiter;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.load.InlineLimit;
import dev.sluice.internal.store.MemoryStore;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.redis.RedisStore;
import dev.sluice.request.Caller;
import dev.sluice.testing.DrivenStore;
import dev.sluice.testing.Limiter;
import dev.sluice.testing.RedisServer;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import reactor.core.publisher.Flux;

class IdempotencyKeysTest {

    @ParameterizedTest
    @CsvSource({
        "8e03978e-40d5-43e8-bc93-6894a57f9324, true",
        "order-00000000-0000-4000-8000-000000000001, true",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV, true",
        "V1StGXR8_Z5jdHi6B-myT, true",
        "5d41402abc4b2a76, true",
        "123abc456def7890, true",
        "qzkvhwbrtmxlpdjnsgfcya, true",
        "1, false",
        "createOrderRequest1042, false",
        "order1042item1, false",
        "20261231T184312Z, false",
        "00000000-0000-0000-0000-000000000000, false",
        "checkout-2026-12-31-000001, false",
        "2026-12-31T10:00:00Z, false",
        "Order12345_1767175200000, false"
    })
    void onlyAKeyThatLooksRandomIsUnguessable(String key, boolean unguessable) {
        assertThat(KeyedRequest.isUnguessable(key)).isEqualTo(unguessable);
    }

    @Test
    void theDefaultsHoldAMillionKeysADayInEachPool() {
        IdempotencySettings defaults = new Binder().bindOrCreate("none", IdempotencySettings.class);
        StorageQuota quota =
                new StorageQuota(new LocalRateLimiter(new MemoryStore(100, () -> DrivenStore.START)), defaults, false);
        for (Caller caller : List.of(Caller.ANONYMOUS, Caller.ofKey("acme", "pro", "ci"))) {
            List<LimitStatus> caps = quota.forAKey(StorageQuota.Owner.of(caller, List.of(), "address"), Runnable::run)
                    .block()
                    .statuses();
            List<Long> keysADay = caps.stream()
                    .map(cap -> cap.requestsLeft() * 24 / 25)
                    .sorted()
                    .toList();
            assertThat(keysADay.get(0)).as("one caller's").isGreaterThan(86_400);
            assertThat(keysADay.get(keysADay.size() - 1)).isGreaterThan(1_000_000);
        }
    }

    @Test
    void aFewTenantsThatFillThePoolLeaveRoomForTheOthers() {
        IdempotencySettings settings = new Binder(new MapConfigurationPropertySource(Map.of("own.max-total", "1MB")))
                .bindOrCreate("own", IdempotencySettings.class);
        StorageQuota quota =
                new StorageQuota(new LocalRateLimiter(new MemoryStore(100, () -> DrivenStore.START)), settings, false);
        assertThat(Stream.of("a", "b", "c", "d")
                        .map(tenant -> StorageQuota.Owner.of(Caller.ofKey(tenant, "pro", "ci"), List.of(), "address"))
                        .map(owner -> Flux.defer(() -> quota.forAKey(owner, Runnable::run))
                                .repeat(599)
                                .ofType(Acquisition.Granted.class)
                                .count()
                                .block()))
                .containsExactly(512L, 512L, 8L, 8L);
    }

    @Test
    void aKeyTakesNoMoreOfRedisThanItIsCharged() {
        try (RedisServer redis = RedisServer.started();
                SharedStore store = RedisStore.open(
                        Limiter.redisSettings("url=" + redis.url()), null, "sluice", InstantSource.system())) {
            long before = redis.statistic("used_memory");
            Flux.range(0, 20_000)
                    .map(i -> UUID.randomUUID().toString())
                    .flatMap(key -> {
                        KeyedRequest keyed = new KeyedRequest(
                                key, Caller.ofKey("acme", "pro", "ci").withUser("ana"), List.of(), "");
                        RecordCipher cipher = keyed.sharedRecord();
                        IdempotencyRecord bare = IdempotencyRecord.running(
                                        "x".repeat(16), Sender.of(keyed), Instant.now())
                                .answered(201);
                        return store.documents().write(cipher.name(), cipher.seal(bare), Duration.ofDays(1));
                    })
                    .blockLast();
            // Redis holds two tables while it grows one, and frees its clients' buffers late.
            await().untilAsserted(() -> assertThat((redis.statistic("used_memory") - before) / 20_000)
                    .isBetween(100L, 256L));
        }
    }

    @Test
    void theCapsKeepTheNamesOfTheirStoredCounters() {
        Limit released = new InlineLimit(
                        Layer.KEY, Map.of("limit", "1/25h", "algorithm", "sliding-window", "slots", "25"), "")
                .on("", "idempotency-keys-caller", null);

        assertThat(Limit.internal(released.name(), released.quota()).id()).isEqualTo(released.id());
    }
}
