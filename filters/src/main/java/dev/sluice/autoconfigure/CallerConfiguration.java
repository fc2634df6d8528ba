package dev.sluice.autoconfigure;

import dev.sluice.identify.CallerResolver;
import dev.sluice.internal.address.AddressHeader;
import dev.sluice.internal.address.ClientAddresses;
import dev.sluice.internal.address.ProxyProtocol;
import dev.sluice.internal.billing.DirectoryWriter;
import dev.sluice.internal.body.ExchangeBuffers;
import dev.sluice.internal.buffer.BufferBudget;
import dev.sluice.internal.caller.Callers;
import dev.sluice.internal.caller.HostResolver;
import dev.sluice.internal.caller.KeyResolvers;
import dev.sluice.internal.caller.KeySources;
import dev.sluice.internal.caller.PrincipalResolver;
import dev.sluice.internal.caller.QueryRedaction;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.jwt.JwtSettings;
import dev.sluice.internal.jwt.JwtVerifier;
import dev.sluice.internal.jwt.TokenVerifier;
import dev.sluice.internal.keys.Claims;
import dev.sluice.internal.keys.Introspection;
import dev.sluice.internal.keys.IntrospectionSettings;
import dev.sluice.internal.keys.InvalidNumbersLog;
import dev.sluice.internal.keys.KeyCache;
import dev.sluice.internal.keys.KeyService;
import dev.sluice.internal.log.CountedLog;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.PolicySource;
import dev.sluice.internal.time.TimeSource;
import dev.sluice.internal.upstream.CallerHeaders;
import dev.sluice.internal.upstream.ForwardedHeaders;
import io.micrometer.core.instrument.Gauge;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.headers.XForwardedHeadersFilter;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.core.io.ResourceLoader;
import org.springframework.util.ClassUtils;
import org.springframework.web.server.WebExceptionHandler;

/** Puts together what identifies a request. */
@Configuration(proxyBeanMethods = false)
final class CallerConfiguration {

    @Bean
    ClientAddresses sluiceClientAddresses(SluiceProperties properties) {
        return new ClientAddresses(
                properties.trustedRanges(),
                new AddressHeader(properties.clientAddressHeader()),
                properties.ipv6Prefix());
    }

    @Bean
    @ConditionalOnBooleanProperty("sluice.proxy-protocol")
    ProxyProtocol sluiceProxyProtocol(SluiceProperties properties) {
        return new ProxyProtocol(properties.trustedRanges());
    }

    /**
     * The filter for forwarded headers. It steps aside in an app that has set Gateway's own {@code trusted-proxies}, or
     * turned these headers off.
     */
    @Bean
    @ConditionalOnMissingBean(XForwardedHeadersFilter.class)
    @ConditionalOnBooleanProperty(name = GatewayProperties.PREFIX + ".x-forwarded.enabled", matchIfMissing = true)
    ForwardedHeaders sluiceForwardedHeaders(ClientAddresses addresses) {
        return new ForwardedHeaders(addresses);
    }

    @Bean
    @Nullable
    TokenVerifier sluiceTokenVerifier(Infrastructure base, Environment environment, ResourceLoader resources) {
        JwtSettings settings = jwtSettings(environment);
        if (settings.namesKeys()
                && !ClassUtils.isPresent("org.springframework.security.oauth2.jwt.NimbusJwtDecoder", null)) {
            throw new SetupException(JwtSettings.PREFIX
                    + ": add the dependency org.springframework.security:spring-security-oauth2-jose");
        }
        return settings.namesKeys()
                ? SetupException.ifInvalid(() -> new JwtVerifier(
                        settings.withAudiences(base.properties().jwt().audiences()),
                        resources,
                        base.clock(),
                        base.scheduler()))
                : null;
    }

    @Bean
    CallerHeaders sluiceCallerHeaders(Environment environment) {
        return new CallerHeaders(jwtSettings(environment).issuerUri());
    }

    @Bean
    KeySources sluiceKeySources(SluiceProperties properties) {
        return SetupException.ifInvalid(() -> new KeySources(properties.keys().from()));
    }

    @Bean
    @Nullable
    QueryRedaction sluiceQueryRedaction(KeySources sources, ObjectProvider<WebExceptionHandler> handlers) {
        return sources.includesTheQuery()
                ? new QueryRedaction(() -> handlers.orderedStream().toList())
                : null;
    }

    @Bean
    Claims sluiceClaims(Infrastructure base, ObjectProvider<PolicySource> policies) {
        SluiceProperties.Jwt jwt = base.properties().jwt();
        policies.ifAvailable(source -> checkPlan(jwt.defaultPlan(), source.current()));
        return new Claims(
                jwt.tenantClaim(),
                jwt.planClaim(),
                jwt.teamClaim(),
                jwt.limitsClaim().isBlank() ? null : jwt.limitsClaim(),
                jwt.defaultPlan(),
                base.log()::warn);
    }

    @Bean
    @Nullable
    Introspection sluiceIntrospection(
            SluiceProperties properties, Environment environment, Claims claims, TimeSource clock) {
        IntrospectionSettings settings =
                Binder.get(environment).bindOrCreate(IntrospectionSettings.PREFIX, IntrospectionSettings.class);
        List<String> audiences = jwtSettings(environment)
                .withAudiences(properties.jwt().audiences())
                .audiences();
        return settings.introspectionUri().isBlank() || !properties.keys().lookUp()
                ? null
                : SetupException.ifInvalid(() -> new Introspection(
                        settings, claims, audiences.equals(JwtSettings.ANY_AUDIENCE) ? List.of() : audiences, clock));
    }

    /** The answers may take a quarter of the heap, as far as the caches' budget has room. */
    @Bean
    @Nullable
    KeyCache sluiceKeyCache(Infrastructure base, ObjectProvider<Introspection> introspection) {
        Introspection client = introspection.getIfAvailable();
        if (client == null) {
            return null;
        }
        KeyCache cache = new KeyCache(
                        new KeyService(
                                client, base.properties().callerTimeout(), base.clock(), base.log(), base.meters()),
                        base.properties().keys().keepFor(),
                        Runtime.getRuntime().maxMemory() / 4,
                        base.clock())
                .join(base.caches());
        Gauge.builder("sluice.key.cached", cache, KeyCache::size).register(base.meters());
        return cache;
    }

    @Bean
    Callers sluiceCallers(
            SluiceProperties properties,
            KeySources sources,
            ObjectProvider<CallerResolver> resolvers,
            ObjectProvider<KeyCache> cache,
            ObjectProvider<TokenVerifier> tokens,
            Claims claims,
            ClientAddresses addresses,
            DirectoryWriter directory,
            TimeSource clock) {
        InvalidNumbersLog invalidNumbers = new InvalidNumbersLog(clock::micros);
        CallerResolver resolver = resolvers.getIfAvailable();
        return new Callers(
                sources,
                resolver == null ? null : new HostResolver(resolver, properties.callerTimeout()),
                cache.getIfAvailable(),
                new PrincipalResolver(tokens.getIfAvailable(), claims),
                claims,
                addresses,
                (caller, policy) -> {
                    invalidNumbers.check(caller, policy);
                    directory.note(caller);
                });
    }

    @Bean
    KeyResolvers sluiceKeyResolvers(
            ListableBeanFactory beans, Environment environment, SluiceProperties properties, CountedLog log) {
        return new KeyResolvers(
                beans,
                environment,
                () -> Stream.of(PolicySource.class, CallerResolver.class, KeyCache.class, TokenVerifier.class)
                        .anyMatch(type -> beans.getBeanProvider(type).getIfAvailable() != null),
                properties.callerTimeout(),
                log);
    }

    @Bean
    ExchangeBuffers sluiceBuffers(Infrastructure base, ClientAddresses addresses) {
        BufferBudget budget = new BufferBudget(base.properties().bufferBytes(), base.log());
        Gauge.builder("sluice.buffered", budget, BufferBudget::used)
                .baseUnit("bytes")
                .register(base.meters());
        return new ExchangeBuffers(budget, addresses);
    }

    static JwtSettings jwtSettings(Environment environment) {
        return Binder.get(environment).bindOrCreate(JwtSettings.PREFIX, JwtSettings.class);
    }

    private static void checkPlan(String plan, @Nullable Policy policy) {
        if (policy != null && !policy.hasPlan(plan)) {
            throw new SetupException(
                    "sluice.jwt.default-plan: unknown plan; " + Phrases.suggestion(plan, policy.planNames()));
        }
    }
}
