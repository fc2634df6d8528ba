package dev.sluice.store.redis;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.util.StringUtils.hasText;

import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** Spring Boot's {@code spring.data.redis.*} properties, as far as they say how to reach Redis. */
public record RedisSettings(
        @Nullable String url,
        @Nullable String host,
        @Nullable Integer port,
        @DefaultValue("0") int database,
        @Nullable String username,
        @Nullable String password,
        @Nullable String clientName,
        @DefaultValue("3s") Duration connectTimeout,
        @DefaultValue Ssl ssl,
        @DefaultValue Nodes sentinel,
        @DefaultValue Nodes cluster) {

    public static final String PREFIX = "spring.data.redis";

    /** {@code spring.data.redis.ssl}. */
    public record Ssl(@Nullable Boolean enabled, @Nullable String bundle) {}

    /** {@code spring.data.redis.sentinel} and {@code spring.data.redis.cluster}. */
    public record Nodes(@DefaultValue List<String> nodes) {}

    public boolean hasAddress() {
        return hasText(url)
                || hasText(host)
                || port != null
                || !sentinel.nodes().isEmpty()
                || !cluster.nodes().isEmpty();
    }

    /**
     * Where Redis is and how to log in.
     *
     * @throws IllegalArgumentException with a message for the operator, free of passwords
     */
    RedisURI uri() {
        if (!sentinel.nodes().isEmpty() || !cluster.nodes().isEmpty() || hasText(ssl.bundle())) {
            throw new IllegalArgumentException(
                    "Sluice does not support the sentinel, cluster and ssl.bundle settings of " + PREFIX);
        }
        RedisURI uri = url != null && hasText(url) ? parse(url) : fromParts();
        if (password != null && !password.isEmpty() && (url == null || !url.contains("@"))) {
            uri.setAuthentication(hasText(username) ? username : null, password);
        }
        uri.setSsl(uri.isSsl() || Boolean.TRUE.equals(ssl.enabled()));
        uri.setClientName(requireNonNullElse(clientName, "sluice"));
        uri.setTimeout(connectTimeout);
        return uri;
    }

    private RedisURI fromParts() {
        return RedisURI.Builder.redis(
                        hasText(host) ? host : "localhost", requireNonNullElse(port, RedisURI.DEFAULT_REDIS_PORT))
                .withDatabase(database)
                .build();
    }

    @SuppressWarnings("UnusedException") // The cause quotes the URL, password and all.
    private static RedisURI parse(String url) {
        String expected = PREFIX + ".url: expected redis://host:6379, or rediss:// for TLS, "
                + "with any password percent-encoded as in redis://user:p%40ss@host";
        try {
            if (url.strip().matches("rediss?://.+")) {
                return RedisURI.create(url.strip());
            }
        } catch (RuntimeException e) {
            throw new IllegalArgumentException(expected);
        }
        throw new IllegalArgumentException(expected);
    }

    /** Leaves out the password. */
    @Override
    public String toString() {
        return "RedisSettings";
    }
}
