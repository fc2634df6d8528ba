package dev.sluice.autoconfigure;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.store.SharedStore;
import dev.sluice.internal.store.redis.RedisSettings;
import dev.sluice.internal.store.redis.RedisStore;
import dev.sluice.internal.time.TimeSource;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.core.env.Environment;

/**
 * The Redis to count in.
 *
 * @param prefix what a message calls its settings
 * @param tls a bundle that came with it, in place of one that the settings name
 */
record ChosenRedis(
        String prefix, RedisSettings settings, @Nullable SslBundle tls) {

    /** Sluice's own, or else that of the app's service connection, or else the app's. Their settings are never mixed. */
    static ChosenRedis of(Environment environment, Supplier<@Nullable ChosenRedis> serviceConnection) {
        ChosenRedis own = under(RedisSettings.OWN_PREFIX, environment);
        if (own.settings.hasAddress()) {
            return own;
        }
        if (own.settings.isAboutAServer()) {
            throw new IllegalArgumentException(RedisSettings.OWN_PREFIX
                    + ": also set the url or the host there, since these settings are not mixed with those under "
                    + RedisSettings.PREFIX);
        }
        ChosenRedis connected = serviceConnection.get();
        return connected != null ? connected : under(RedisSettings.PREFIX, environment);
    }

    static ChosenRedis under(String prefix, Environment environment) {
        return new ChosenRedis(
                prefix,
                RedisSettings.bind(prefix, ConfigurationPropertySources.get(environment), Binder.get(environment)),
                null);
    }

    SharedStore open(ObjectProvider<SslBundles> bundles, String keyPrefix, TimeSource clock) {
        settings.check(prefix);
        String bundle = requireNonNullElse(settings.ssl().bundle(), "");
        return RedisStore.open(
                settings, bundle.isBlank() ? tls : bundles.getObject().getBundle(bundle), keyPrefix, clock::now);
    }
}
