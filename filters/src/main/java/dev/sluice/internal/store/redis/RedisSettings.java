package dev.sluice.internal.store.redis;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.util.StringUtils.hasText;

import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Spring Boot's {@code spring.data.redis.*} properties, as far as they say how to reach Redis. Its methods throw an
 * {@link IllegalArgumentException} with a message for the operator, free of passwords.
 */
public record RedisSettings(
        @Nullable String url,
        @Nullable String host,
        @Nullable Integer port,
        @DefaultValue("0") int database,
        @Nullable String username,
        @Nullable String password,
        @DefaultValue("sluice") String clientName,
        @DefaultValue("3s") Duration connectTimeout,
        @DefaultValue Ssl ssl,
        @DefaultValue Sentinel sentinel,
        @DefaultValue Cluster cluster) {

    public static final String PREFIX = "spring.data.redis";

    static final Pattern HOST_AND_PORT = Pattern.compile("\\[?([\\w.:%-]+?)]?:([1-9]\\d{0,4})");

    /** {@code spring.data.redis.ssl}. Naming a bundle turns it on. */
    public record Ssl(@Nullable Boolean enabled, @Nullable String bundle) {

        boolean isOn() {
            return requireNonNullElse(enabled, hasText(bundle));
        }
    }

    /** {@code spring.data.redis.sentinel}, whose credentials are those of the sentinels. */
    public record Sentinel(
            @Nullable String master,
            @DefaultValue List<String> nodes,
            @Nullable String username,
            @Nullable String password) {

        @Override
        public String toString() {
            return "Sentinel" + nodes;
        }
    }

    /** {@code spring.data.redis.cluster}. */
    public record Cluster(@DefaultValue List<String> nodes) {}

    public boolean hasAddress() {
        return hasText(url)
                || hasText(host)
                || port != null
                || !sentinel.nodes().isEmpty()
                || isCluster();
    }

    boolean isCluster() {
        return !cluster.nodes().isEmpty();
    }

    /** The one server, or the sentinels that know where it is. */
    RedisURI server() {
        if (!sentinel.nodes().isEmpty()) {
            return throughSentinels();
        }
        return url != null && hasText(url)
                ? complete(parse(url.strip()))
                : complete(RedisURI.Builder.redis(
                                hasText(host) ? host : "localhost",
                                requireNonNullElse(port, RedisURI.DEFAULT_REDIS_PORT))
                        .withDatabase(database)
                        .build());
    }

    /** A node of the cluster, from {@code host:port}. */
    RedisURI node(String address) {
        return complete(hostAndPort(address));
    }

    private RedisURI throughSentinels() {
        String master = sentinel.master();
        if (master == null || master.isBlank()) {
            throw new IllegalArgumentException(
                    PREFIX + ".sentinel.master: expected the name that the sentinels know the primary by");
        }
        RedisURI.Builder builder =
                RedisURI.builder().withSentinelMasterId(master).withDatabase(database);
        for (String address : sentinel.nodes()) {
            builder.withSentinel(secure(logIn(hostAndPort(address), sentinel.username(), sentinel.password())));
        }
        return complete(builder.build());
    }

    private RedisURI complete(RedisURI uri) {
        uri.setClientName(clientName);
        boolean urlHasCredentials =
                url != null && url.contains("@") && sentinel.nodes().isEmpty() && !isCluster();
        return secure(urlHasCredentials ? uri : logIn(uri, username, password));
    }

    private RedisURI secure(RedisURI uri) {
        uri.setSsl(uri.isSsl() || ssl.isOn());
        uri.setTimeout(connectTimeout);
        return uri;
    }

    private static RedisURI logIn(RedisURI uri, @Nullable String username, @Nullable String password) {
        if (password != null && !password.isEmpty()) {
            uri.setAuthentication(hasText(username) ? username : null, password);
        }
        return uri;
    }

    private static RedisURI hostAndPort(String address) {
        Matcher parts = HOST_AND_PORT.matcher(address.strip());
        if (!parts.matches()) {
            throw new IllegalArgumentException(PREFIX + ": expected each of the nodes as host:port");
        }
        return RedisURI.create(parts.group(1), Integer.parseInt(parts.group(2)));
    }

    @SuppressWarnings("UnusedException") // The cause quotes the URL, password and all.
    private static RedisURI parse(String url) {
        String expected = PREFIX + ".url: expected redis://host:6379, or rediss:// for TLS, "
                + "with any password percent-encoded as in redis://user:p%40ss@host";
        try {
            if (url.matches("rediss?://.+")) {
                return RedisURI.create(url);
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
