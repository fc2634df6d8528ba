package dev.sluice.internal.gateway;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.core.env.Environment;

/** Finds settings under the prefix that Gateway had before version 4.3. Gateway ignores them without a word. */
public final class OldPrefix {

    /** Kubernetes sets variables with "service" and "port" for a Service of Gateway's name. */
    private static final Pattern OLD =
            Pattern.compile("spring\\.cloud\\.gateway\\.(?!(?:server|service|port)\\b)(default\\.filters|[\\w-]+).*");

    private static final Pattern SLUICES_FILTER =
            Pattern.compile("\\b((Ip|Key|Endpoint)RateLimit|RateLimitStatus|Idempotency|LoadShedding)\\b(?!-)");

    /** A property that is ignored, and the part of its name after the prefix, such as {@code routes}. */
    public record Use(String property, String section) {
        public String advice() {
            return "Gateway does not read spring.cloud.gateway." + section + ". Its name is " + GatewayProperties.PREFIX
                    + (section.equals("webflux") ? "" : "." + section);
        }
    }

    private OldPrefix() {}

    /** The first use. In a host app, only one that names a filter of Sluice's is Sluice's business. */
    public static Optional<Use> find(Iterable<ConfigurationPropertySource> sources, boolean isHostApp) {
        for (ConfigurationPropertySource source : sources) {
            if (source instanceof IterableConfigurationPropertySource names) {
                for (ConfigurationPropertyName name : names) {
                    Matcher old = OLD.matcher(name.toString());
                    if (old.matches() && (!isHostApp || namesSluicesFilter(source.getConfigurationProperty(name)))) {
                        return Optional.of(new Use(name.toString(), old.group(1).replace('.', '-')));
                    }
                }
            }
        }
        return Optional.empty();
    }

    /** Stops start-up if there is a use. */
    public static void refuse(Environment environment, boolean isHostApp) {
        find(ConfigurationPropertySources.get(environment), isHostApp).ifPresent(use -> {
            throw new SetupException(use.advice());
        });
    }

    private static boolean namesSluicesFilter(@Nullable ConfigurationProperty property) {
        return property != null
                && SLUICES_FILTER.matcher(property.getValue().toString()).find();
    }
}
