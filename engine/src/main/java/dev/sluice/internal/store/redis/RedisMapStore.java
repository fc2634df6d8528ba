package dev.sluice.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.store.MapStore;
import io.lettuce.core.MapScanCursor;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import io.lettuce.core.ScriptOutputType;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One hash for each map. A script writes it, so that no hash is ever left without its expiry. */
record RedisMapStore(RedisKeyValueStore keys) implements MapStore {

    private static final byte[] PUT_ALL =
            bytes("redis.call('HSET', KEYS[1], unpack(ARGV, 2)) return redis.call('PEXPIRE', KEYS[1], ARGV[1])");
    private static final byte[] PUT_IF_ABSENT = bytes("""
            local first = redis.call('HGET', KEYS[1], ARGV[2])
            if not first then
              redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
              redis.call('PEXPIRE', KEYS[1], ARGV[1])
            end
            return first or ARGV[3]""");

    private static final byte[] REPLACE = bytes("""
            if redis.call('HGET', KEYS[1], ARGV[2]) ~= ARGV[3] then
              return 0
            elseif not ARGV[4] then
              return redis.call('HDEL', KEYS[1], ARGV[2])
            end
            redis.call('HSET', KEYS[1], ARGV[2], ARGV[4])
            return redis.call('PEXPIRE', KEYS[1], ARGV[1])""");

    @Override
    public Mono<Void> putAll(String map, Map<String, String> entries, Duration lifetime) {
        return Flux.fromIterable(entries.entrySet())
                .flatMapIterable(entry -> List.of(entry.getKey(), entry.getValue()))
                .buffer(2 * PAGE)
                .concatMap(page -> run(PUT_ALL, ScriptOutputType.INTEGER, map, lifetime, page))
                .then();
    }

    @Override
    public Mono<String> putIfAbsent(String map, String field, String value, Duration lifetime) {
        return this.<byte[]>run(PUT_IF_ABSENT, ScriptOutputType.VALUE, map, lifetime, List.of(field, value))
                .map(RedisMapStore::text);
    }

    @Override
    public Mono<Boolean> replace(String map, String field, String expected, @Nullable String value, Duration lifetime) {
        return run(
                REPLACE,
                ScriptOutputType.BOOLEAN,
                map,
                lifetime,
                value == null ? List.of(field, expected) : List.of(field, expected, value));
    }

    @Override
    public Mono<String> get(String map, String field) {
        return keys.run(map, (redis, key) -> redis.hget(key, bytes(field))).map(RedisMapStore::text);
    }

    @Override
    public Flux<Map.Entry<String, String>> entries(String map, int size) {
        Function<ScanCursor, Mono<MapScanCursor<byte[], byte[]>>> pageAfter =
                cursor -> keys.run(map, (redis, key) -> redis.hscan(key, cursor, ScanArgs.Builder.limit(size)));
        return pageAfter
                .apply(ScanCursor.INITIAL)
                .expand(page -> page.isFinished() ? Mono.empty() : pageAfter.apply(page))
                .concatMapIterable(page -> page.getMap().entrySet(), 1)
                .map(entry -> Map.entry(text(entry.getKey()), text(entry.getValue())));
    }

    private <T> Mono<T> run(
            byte[] script, ScriptOutputType type, String map, Duration lifetime, List<String> arguments) {
        byte[][] all = Stream.concat(Stream.of("" + lifetime.toMillis()), arguments.stream())
                .map(RedisMapStore::bytes)
                .toArray(byte[][]::new);
        return keys.run(
                map,
                (redis, key) ->
                        redis.<T>eval(script, type, new byte[][] {key}, all).single());
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }

    private static String text(byte[] bytes) {
        return new String(bytes, UTF_8);
    }
}
