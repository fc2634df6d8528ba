package dev.sluice.internal.store.redis;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Counter;
import dev.sluice.internal.store.Operation;
import dev.sluice.internal.store.StoreResult;
import dev.sluice.testing.DrivenStore;
import dev.sluice.testing.Limiter;
import dev.sluice.testing.RedisServer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The real script on a real Redis, except that it reads the time from a key, and that keys expire by that time. Its pages and calls are short, so that a short test has many. */
final class DrivenRedis implements DrivenStore, AutoCloseable {

    private static final String CLOCK = """
            local real = redis
            local time = tonumber(real.call('GET', 'clock'))
            local redis = { pcall = real.pcall, call = function(command, ...)
              if command == 'TIME' then
                return { math.floor(time / 1000000), time % 1000000 }
              elseif command == 'SET' then
                local key, value, _, ttl = ...
                if key:match(':%d+$') then real.call('INCR', 'pages') end
                  real.call('ZADD', 'expiry', ttl and math.floor(time / 1000) + ttl or '+inf', key)
                return real.call('SET', key, value)
              end
              return real.call(command, ...)
            end }
            for _, key in ipairs(real.call('ZRANGEBYSCORE', 'expiry', 0, math.floor(time / 1000))) do
              real.call('DEL', key)
              real.call('ZREM', 'expiry', key)
            end
            """;

    private volatile Instant now = Instant.EPOCH;
    private final RedisServer server = RedisServer.started();
    private final RedisStore store = new RedisStore(
            Limiter.redisSettings("url=" + server.url()),
            null,
            new Script(
                    CLOCK
                            + Script.source()
                                    .replace("448, 128, 16", "5, 4, 1")
                                    .replace("MAX_WORK = 10000", "MAX_WORK = 200"),
                    "sluice",
                    () -> this.now));

    DrivenRedis emptied() {
        server.commands().flushall();
        return this;
    }

    void setAll(Map<String, byte[]> values) {
        server.setAll(values);
    }

    /** What Redis holds of a counter; null if it holds nothing. */
    byte[] stored(Counter counter) {
        return store.documents().read(counter.id()).block();
    }

    long pagesWritten() {
        return Long.parseLong(requireNonNullElse(server.commands().get("pages"), "0"));
    }

    @Override
    public List<StoreResult> runAt(long time, List<Operation> operations) {
        now = Instant.EPOCH.plus(time, ChronoUnit.MICROS);
        server.commands().set("clock", Long.toString(time));
        List<StoreResult> results = new ArrayList<>();
        while (results.size() < operations.size()) {
            results.addAll(store.shardOf(0)
                    .run(operations.subList(results.size(), operations.size()))
                    .block());
        }
        return results;
    }

    @Override
    public void close() {
        store.close();
        server.close();
    }
}
