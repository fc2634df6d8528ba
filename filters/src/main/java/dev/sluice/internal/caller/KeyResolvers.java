package dev.sluice.internal.caller;

import static java.util.Objects.requireNonNullElseGet;

import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.load.InlineLimit;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.filter.ratelimit.PrincipalNameKeyResolver;
import org.springframework.core.convert.converter.Converter;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpStatus;

/**
 * Finds the {@link KeyResolver} of a limit on a route. As a converter, it lets Gateway bind an argument such as <code>#{&#64;name}</code>,
 * which it has made a bean of, as that bean's name.
 *
 * @param identifiesCallers whether anything else can, such as keys in a policy
 */
public record KeyResolvers(
        ListableBeanFactory beans,
        Environment environment,
        BooleanSupplier identifiesCallers,
        Duration deadline,
        CountedLog failures)
        implements Converter<KeyResolver, String> {

    private static final Logger log = LoggerFactory.getLogger(KeyResolvers.class);
    private static final String GATEWAYS_DEFAULTS = GatewayProperties.PREFIX + ".filter.request-rate-limiter.";
    private static final List<String> ARGUMENTS =
            List.of(InlineLimit.KEY_RESOLVER, InlineLimit.DENY_EMPTY_KEY, InlineLimit.EMPTY_KEY_STATUS);

    @Override
    public String convert(KeyResolver resolver) {
        return beans.getBeansOfType(KeyResolver.class).entrySet().stream()
                .filter(bean -> bean.getValue().equals(resolver))
                .map(Map.Entry::getKey)
                .findAny()
                .orElseThrow(
                        () -> new IllegalArgumentException("key-resolver: expected a bean, as in #{@userKeyResolver}"));
    }

    /**
     * The resolver of a limit; null if it has none. A limit that would count by key has the app's own, unless something else gives keys.
     *
     * @throws IllegalArgumentException for a mistake in the arguments
     */
    public @Nullable RouteKey of(Layer layer, Map<String, String> arguments, String where) {
        Map<String, String> fields = new HashMap<>();
        arguments.forEach((name, value) -> fields.put(InlineLimit.fieldOf(name), value.strip()));
        if (ARGUMENTS.stream().noneMatch(fields::containsKey)) {
            if (layer == Layer.IP || fields.isEmpty() || fields.containsKey("by") || own().isEmpty()) {
                return null;
            }
            if (identifiesCallers.getAsBoolean()
                    || beans.getBeanProvider(KeyResolver.class).getIfUnique() == null) {
                log.warn(
                        "{} counts by Sluice's keys, and not by a KeyResolver of the app's. Add key-resolver, or by: key",
                        where);
                return null;
            }
        }
        String name = fields.get(InlineLimit.KEY_RESOLVER);
        Binder settings = Binder.get(environment);
        String denies = requireNonNullElseGet(
                fields.get(InlineLimit.DENY_EMPTY_KEY),
                () -> settings.bind(GATEWAYS_DEFAULTS + "deny-empty-key", String.class)
                        .orElseGet(() -> "true"));
        int status = statusOf(requireNonNullElseGet(
                fields.get(InlineLimit.EMPTY_KEY_STATUS),
                () -> settings.bind(GATEWAYS_DEFAULTS + "empty-key-status-code", String.class)
                        .orElseGet(() -> "403")));
        if (!denies.matches("(?i)true|false")) {
            throw new IllegalArgumentException("deny-empty-key: expected true or false");
        }
        return new RouteKey(
                name == null ? byDefault() : named(name),
                Boolean.parseBoolean(denies) ? status : null,
                deadline,
                failures);
    }

    private List<String> own() {
        return Stream.of(beans.getBeanNamesForType(KeyResolver.class))
                .filter(name -> !name.equals(PrincipalNameKeyResolver.BEAN_NAME))
                .toList();
    }

    private KeyResolver byDefault() {
        KeyResolver primary = own().isEmpty()
                ? new PrincipalNameKeyResolver()
                : beans.getBeanProvider(KeyResolver.class).getIfUnique();
        if (primary == null) {
            throw new IllegalArgumentException("the app has several KeyResolver beans, so add key-resolver or by; "
                    + Phrases.suggestion("", own()));
        }
        return primary;
    }

    private KeyResolver named(String name) {
        if (!own().contains(name) && !name.equals(PrincipalNameKeyResolver.BEAN_NAME)) {
            throw new IllegalArgumentException("key-resolver: no KeyResolver bean is named " + Phrases.quoted(name)
                    + "; " + Phrases.suggestion(name, own()));
        }
        return own().contains(name) ? beans.getBean(name, KeyResolver.class) : new PrincipalNameKeyResolver();
    }

    private static int statusOf(String text) {
        HttpStatus status = Stream.of(HttpStatus.values())
                .filter(known -> known.name().equalsIgnoreCase(text) || text.equals(Integer.toString(known.value())))
                .findFirst()
                .orElse(null);
        if (status == null || !status.is4xxClientError()) {
            throw new IllegalArgumentException("empty-key-status: expected a status such as 401 or FORBIDDEN");
        }
        return status.value();
    }
}
