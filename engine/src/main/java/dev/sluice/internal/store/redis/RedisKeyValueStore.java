package dev.sluice.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.store.AtomicKeyValueStore;
import dev.sluice.internal.store.StoreException;
import dev.sluice.internal.store.StoreException.Reason;
import io.lettuce.core.SetArgs;
import io.lettuce.core.api.reactive.RedisReactiveCommands;
import java.time.Duration;
import java.util.function.BiFunction;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.retry.Retry;

/**
 * One string key for each document, over a connection that no decision uses, so that a large one holds up none.
 *
 * @param thread that of the links. A command from another thread would wait for Lettuce's lock
 */
record RedisKeyValueStore(String prefix, Function<byte[], RedisLink> links, Scheduler thread)
        implements AtomicKeyValueStore {
    private static final Duration DEADLINE = Duration.ofSeconds(3);

    private static final Retry WHILE_MOVING = Retry.fixedDelay(Long.MAX_VALUE, Duration.ofMillis(10))
            .filter(error -> StoreException.is(Reason.MOVING, error));

    @Override
    public Mono<byte[]> read(String name) {
        return run(name, (redis, key) -> redis.mget(key).single().mapNotNull(entry -> entry.getValueOrElse(null)));
    }

    @Override
    public Mono<Void> write(String name, byte[] content, Duration lifetime) {
        return run(name, (redis, key) -> redis.set(key, content, SetArgs.Builder.px(lifetime)))
                .then();
    }

    @Override
    public Mono<Boolean> create(String name, byte[] content, Duration lifetime) {
        return run(
                name,
                (redis, key) -> redis.set(
                                key, content, SetArgs.Builder.px(lifetime).nx())
                        .hasElement());
    }

    @Override
    public Mono<Void> delete(String name) {
        return run(name, (redis, key) -> redis.del(key)).then();
    }

    /** Runs a command on the key of this name. Only its deadline cancels it, since that gives up the connection of all others. */
    <T> Mono<T> run(String name, BiFunction<RedisReactiveCommands<byte[], byte[]>, byte[], Mono<T>> command) {
        byte[] key = (prefix + name).getBytes(UTF_8);
        Mono<T> call = Mono.defer(() -> links.apply(key).run(redis -> command.apply(redis, key)))
                .subscribeOn(thread)
                .retryWhen(WHILE_MOVING)
                .timeout(DEADLINE, Mono.error(() -> StoreException.timeout(DEADLINE)), thread);
        return Mono.defer(call::cache);
    }
}
