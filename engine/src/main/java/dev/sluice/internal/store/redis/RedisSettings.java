package dev.sluice.internal.store.redis;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static org.springframework.util.StringUtils.hasText;

import dev.sluice.internal.policy.Phrases;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslVerifyMode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.bind.Name;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;

/**
 * The properties under {@code spring.data.redis} or {@code sluice.redis}, as far as they say how to reach Redis. As with Boot, a URL's TLS,
 * credentials and database hold for the servers of any topology. Its methods throw an {@link IllegalArgumentException}
 * with a message for the operator, free of passwords.
 */
public record RedisSettings(
        @Nullable String url,
        @Nullable String host,
        @Nullable String port,
        @DefaultValue("0") int database,
        @Nullable String username,
        @Nullable String password,
        @DefaultValue("sluice") String clientName,
        @DefaultValue("sluice") String keyPrefix,
        @DefaultValue("3s") Duration connectTimeout,
        @DefaultValue Ssl ssl,
        @DefaultValue Sentinel sentinel,
        @DefaultValue Cluster cluster,
        @DefaultValue Masterreplica masterreplica,

        @Name("lettuce.cluster.refresh.dynamic-refresh-sources") @DefaultValue("true")
        boolean asksEveryNode) {

    public static final String PREFIX = "spring.data.redis";
    public static final String OWN_PREFIX = "sluice.redis";

    static final Pattern HOST_AND_PORT = Pattern.compile("\\[?([\\w.:%-]+?)]?:([1-9]\\d{0,4})");

    private static final Pattern HOST_NAME =
            Pattern.compile("(?i)([a-z\\d-]{1,63}\\.)*[a-z]([a-z\\d-]{0,61}[a-z\\d])?");

    /** {@code spring.data.redis.ssl}. Naming a bundle turns it on. */
    public record Ssl(
            @Nullable Boolean enabled,
            @Nullable String bundle,
            @DefaultValue("true") boolean verifyHostname) {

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

    /** {@code spring.data.redis.cluster}. Redirects are bounded by the store's timeout, whatever their number. */
    public record Cluster(
            @DefaultValue List<String> nodes, @Nullable Integer maxRedirects) {}

    /** {@code spring.data.redis.masterreplica}: servers of which one at a time is the primary. */
    public record Masterreplica(@DefaultValue List<String> nodes) {}

    public RedisSettings {
        // Beside a Service that is named sluice-redis, Kubernetes sets SLUICE_REDIS_PORT to tcp://ADDRESS.
        port = hasText(port) && !port.startsWith("tcp://") ? port.strip() : null;
    }

    /** Those with these properties, which are named without a prefix. */
    public static RedisSettings of(Map<String, ?> properties) {
        return new Binder(new MapConfigurationPropertySource(properties)).bindOrCreate("", RedisSettings.class);
    }

    /** Binds them. An unknown property of TLS or of the topology is an error, also in the environment. */
    public static RedisSettings bind(String prefix, Iterable<ConfigurationPropertySource> sources, Binder binder) {
        Map.of(
                        "ssl",
                        Ssl.class,
                        "sentinel",
                        Sentinel.class,
                        "cluster",
                        Cluster.class,
                        "masterreplica",
                        Masterreplica.class)
                .forEach((group, type) -> {
                    ConfigurationPropertyName parent = ConfigurationPropertyName.of(prefix + "." + group);
                    List<String> known = Stream.of(type.getRecordComponents())
                            .map(part -> DataObjectPropertyName.toDashedForm(part.getName()))
                            .toList();
                    for (ConfigurationPropertySource source : sources) {
                        if (source instanceof IterableConfigurationPropertySource names) {
                            names.stream()
                                    .filter(parent::isAncestorOf)
                                    .forEach(name -> checkIsKnown(
                                            name,
                                            name.subName(parent.getNumberOfElements())
                                                    .toString(),
                                            known));
                        }
                    }
                });
        return binder.bindOrCreate(prefix, RedisSettings.class);
    }

    /** Compares letters only, since the environment has its own spelling of dashes and of a list's entries. */
    private static void checkIsKnown(ConfigurationPropertyName name, String last, List<String> known) {
        if (known.stream().noneMatch(one -> one.replace("-", "").equals(last.replaceAll("[^a-z]", "")))) {
            throw new IllegalArgumentException(name + ": unknown setting; " + Phrases.suggestion(last, known));
        }
    }

    public boolean hasAddress() {
        return hasText(url)
                || hasText(host)
                || port != null
                || hasText(sentinel.master())
                || topologies().findAny().isPresent();
    }

    /** Whether anything is set but the prefix of the keys. */
    public boolean isAboutAServer() {
        return !equals(of(Map.of("key-prefix", keyPrefix)));
    }

    /** Throws if they name no usable address. The message names the property under this prefix. */
    public void check(String prefix) {
        try {
            check();
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(prefix + e.getMessage(), e);
        }
    }

    private void check() {
        if (port != null && (!port.matches("\\d{1,5}") || Integer.parseInt(port) > 65_535)) {
            throw new IllegalArgumentException(".port: expected a number, such as 6379");
        }
        if (topologies().count() > 1) {
            throw new IllegalArgumentException(
                    ": expected only one of sentinel.nodes, cluster.nodes and masterreplica.nodes");
        }
        if (hasText(sentinel.master()) == sentinel.nodes().isEmpty()) {
            throw new IllegalArgumentException(
                    ".sentinel: expected nodes, and as master the name that they know the primary by");
        }
        server();
        topologies().flatMap(List::stream).forEach(RedisSettings::hostAndPort);
    }

    /** The one server, or the sentinels that know where it is. */
    RedisURI server() {
        RedisURI given = given();
        if (sentinel.nodes().isEmpty()) {
            return given;
        }
        RedisURI uri = like(given, new RedisURI());
        uri.setSentinelMasterId(sentinel.master());
        for (String address : sentinel.nodes()) {
            uri.getSentinels()
                    .add(reachedLike(given, logIn(hostAndPort(address), sentinel.username(), sentinel.password())));
        }
        return uri;
    }

    /** Another server, from {@code host:port}. A cluster has only the database 0. */
    RedisURI node(String address) {
        RedisURI uri = like(given(), hostAndPort(address));
        uri.setDatabase(masterreplica.nodes().isEmpty() ? 0 : uri.getDatabase());
        return uri;
    }

    /** The first of the configured hosts that is a name, and no IP address. */
    Optional<String> hostName() {
        Stream<RedisURI> nodes = topologies().flatMap(List::stream).map(RedisSettings::hostAndPort);
        return Stream.concat(nodes, Stream.of(given()).filter(uri -> hasText(url) || hasText(host)))
                .map(RedisURI::getHost)
                .filter(name -> HOST_NAME.matcher(name).matches())
                .findFirst();
    }

    private Stream<List<String>> topologies() {
        return Stream.of(sentinel.nodes(), cluster.nodes(), masterreplica.nodes())
                .filter(nodes -> !nodes.isEmpty());
    }

    /** The server of the URL, or of the host and the port, with all that goes for every server. */
    private RedisURI given() {
        RedisURI uri = url != null && hasText(url)
                ? parse(url.strip())
                : RedisURI.Builder.redis(
                                hasText(host) ? host : "localhost",
                                port == null ? RedisURI.DEFAULT_REDIS_PORT : Integer.parseInt(port))
                        .withDatabase(database)
                        .build();
        if (uri.getDatabase() == 0 && topologies().findAny().isPresent()) {
            uri.setDatabase(database);
        }
        uri.setClientName(clientName);
        uri.setSsl(uri.isSsl() || ssl.isOn());
        uri.setTimeout(connectTimeout);
        if (!ssl.verifyHostname() && uri.getVerifyMode() == SslVerifyMode.FULL) {
            uri.setVerifyPeer(SslVerifyMode.CA);
        }
        return url != null && url.contains("@") ? uri : logIn(uri, username, password);
    }

    private static RedisURI like(RedisURI given, RedisURI other) {
        other.applyAuthentication(given);
        other.setDatabase(given.getDatabase());
        other.setClientName(given.getClientName());
        return reachedLike(given, other);
    }

    private static RedisURI reachedLike(RedisURI given, RedisURI other) {
        other.applySsl(given);
        other.setTimeout(given.getTimeout());
        return other;
    }

    /** Adds credentials. Lettuce would leave out a name without a password, and a user that has none takes any. */
    private static RedisURI logIn(RedisURI uri, @Nullable String username, @Nullable String password) {
        boolean hasPassword = password != null && !password.isEmpty();
        if (hasPassword || hasText(username)) {
            uri.setAuthentication(
                    hasText(username) ? username : null, hasPassword ? requireNonNull(password) : "nopass");
        }
        return uri;
    }

    private static RedisURI hostAndPort(String address) {
        Matcher parts = HOST_AND_PORT.matcher(address.strip());
        if (!parts.matches()) {
            throw new IllegalArgumentException(": expected each of the nodes as host:port");
        }
        return RedisURI.create(parts.group(1), Integer.parseInt(parts.group(2)));
    }

    @SuppressWarnings("UnusedException") // The cause quotes the URL, password and all.
    private static RedisURI parse(String url) {
        String expected = ".url: expected redis://host:6379, or rediss:// for TLS, "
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
