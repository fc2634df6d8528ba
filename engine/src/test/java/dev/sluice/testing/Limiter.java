package dev.sluice.testing;

import dev.sluice.internal.admission.Charge;
import dev.sluice.internal.limiter.Acquisition;
import dev.sluice.internal.limiter.DistributedRateLimiter;
import dev.sluice.internal.limiter.Fallback;
import dev.sluice.internal.limiter.Losses;
import dev.sluice.internal.limiter.RateLimiter;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.redis.RedisSettings;
import dev.sluice.internal.store.redis.RedisStore;
import dev.sluice.internal.time.BackgroundScheduler;
import dev.sluice.internal.time.TimeSource;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.boot.ssl.SslBundle;
import reactor.core.publisher.Mono;

/** A replica's limiter on a real store, without a gateway around it. */
public final class Limiter implements AutoCloseable {

    private final BackgroundScheduler scheduler = new BackgroundScheduler();
    private final SimpleMeterRegistry meters = new SimpleMeterRegistry();
    private final RateLimiter limiter;

    public Limiter(SharedStore store, Duration deadline) {
        TimeSource clock = TimeSource.system();
        limiter = new DistributedRateLimiter(
                        store, deadline, new Fallback(1000, clock, FailureMode.LOCAL, 1, meters), clock, meters)
                .start(scheduler);
        scheduler.start();
    }

    /** One on Redis, from settings without their prefix. It is patient, so that a busy machine is no outage. */
    public static Limiter onRedis(SslBundle tls, String... settings) {
        return new Limiter(
                RedisStore.open(redisSettings(settings), tls, "sluice", InstantSource.system()), Duration.ofSeconds(5));
    }

    public static RedisSettings redisSettings(String... properties) {
        MapConfigurationPropertySource source = new MapConfigurationPropertySource();
        Stream.of(properties)
                .map(property ->
                        property.replace(RedisSettings.PREFIX + ".", "").split("=", 2))
                .forEach(parts -> source.put(RedisSettings.PREFIX + "." + parts[0], parts[1]));
        RedisSettings settings = RedisSettings.bind(RedisSettings.PREFIX, List.of(source), new Binder(source));
        settings.check(RedisSettings.PREFIX);
        return settings;
    }

    public Mono<Acquisition> acquire(Charge... charges) {
        return limiter.acquire(List.of(charges), Runnable::run);
    }

    /** What the store has of a counter. */
    public long used(Charge charge) {
        return limiter.inspect(charge).block().used();
    }

    public Losses losses() {
        return limiter.losses();
    }

    public Map<String, String> status() {
        return limiter.status();
    }

    public long fallbacks() {
        return (long) meters.get("sluice.fallback.decisions")
                .tag("mode", "local")
                .counter()
                .count();
    }

    @Override
    public void close() {
        scheduler.close();
        limiter.close();
    }
}
