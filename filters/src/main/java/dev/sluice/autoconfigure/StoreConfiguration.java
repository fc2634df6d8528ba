package dev.sluice.autoconfigure;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.autoconfigure.SluiceProperties.StoreKind;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.limiter.DistributedRateLimiter;
import dev.sluice.internal.limiter.Fallback;
import dev.sluice.internal.limiter.LocalRateLimiter;
import dev.sluice.internal.store.MemoryStores;
import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.redis.RedisSettings;
import dev.sluice.internal.store.sql.SqlSettings;
import dev.sluice.internal.store.sql.SqlStore;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.cloud.CloudPlatform;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;

/** Chooses the store and puts it together. */
@Configuration(proxyBeanMethods = false)
final class StoreConfiguration {

    private static final Logger log = LoggerFactory.getLogger(StoreConfiguration.class);
    private static final Duration REDIS_TIMEOUT = Duration.ofMillis(250);

    /** A transaction waits for other replicas' locks, and for the disk. */
    private static final Duration SQL_TIMEOUT = Duration.ofSeconds(1);

    @Bean
    ConfiguredStore sluiceStore(
            Infrastructure base,
            Environment environment,
            ObjectProvider<MemoryStores> given,
            ObjectProvider<ChosenRedis> serviceConnection,
            ObjectProvider<SslBundles> bundles) {
        SluiceProperties properties = base.properties();
        ChosenRedis redis =
                SetupException.ifInvalid(() -> ChosenRedis.of(environment, serviceConnection::getIfAvailable));
        StoreKind kind =
                given.getIfAvailable() != null ? StoreKind.MEMORY : kind(properties, redis.settings(), environment);
        if (kind == StoreKind.MEMORY) {
            log.info("Counting in memory: counters are this process's own, and end with it");
            MemoryStores memory = given.getIfAvailable(
                    () -> new MemoryStores(properties.memory().maxCounters(), base.clock()::micros));
            return new ConfiguredStore(
                    kind,
                    new LocalRateLimiter(memory.counters()),
                    memory.documents(),
                    memory.maps(),
                    monthly -> Flux.empty());
        }
        SharedStore store = SetupException.ifInvalid(() -> kind == StoreKind.SQL
                ? sqlStore(environment)
                : redis.open(bundles, properties.redis().keyPrefix(), base.clock()));
        DistributedRateLimiter shared = new DistributedRateLimiter(
                store,
                requireNonNullElse(properties.storeTimeout(), kind == StoreKind.SQL ? SQL_TIMEOUT : REDIS_TIMEOUT),
                new Fallback(
                        properties.memory().maxCounters(),
                        base.clock(),
                        properties.onStoreFailure(),
                        properties.local().replicas(),
                        base.meters()),
                base.clock(),
                base.meters());
        return new ConfiguredStore(
                kind,
                shared.join(base.caches()).start(base.scheduler()),
                store.documents(),
                store.maps(),
                store::risks);
    }

    private static StoreKind kind(SluiceProperties properties, RedisSettings redis, Environment environment) {
        if (properties.store() != null) {
            return properties.store();
        }
        if (!redis.hasAddress() && CloudPlatform.KUBERNETES.isActive(environment)) {
            throw new SetupException(
                    "On Kubernetes each replica would count for itself, and together admit several times the limit. "
                            + "Set sluice.redis.url, or sluice.store=memory if that is what you want");
        }
        return redis.hasAddress() ? StoreKind.REDIS : StoreKind.MEMORY;
    }

    private static SharedStore sqlStore(Environment environment) {
        if (!ClassUtils.isPresent("io.r2dbc.spi.ConnectionFactory", null)) {
            throw new SetupException(
                    "sluice.store=sql: add the dependency org.mariadb:r2dbc-mariadb, or io.asyncer:r2dbc-mysql");
        }
        return SqlStore.open(Binder.get(environment).bindOrCreate(SqlSettings.PREFIX, SqlSettings.class));
    }
}
