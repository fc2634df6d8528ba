package dev.sluice.autoconfigure;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.address.AddressHeader;
import dev.sluice.internal.body.BodyReader;
import dev.sluice.internal.gateway.SetupException;
import dev.sluice.internal.idempotency.IdempotencySettings;
import dev.sluice.internal.policy.FailureMode;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.Problem;
import dev.sluice.internal.request.AddressRanges;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.response.Dialect;
import dev.sluice.internal.response.HeaderFamily;
import dev.sluice.internal.store.MemoryStores;
import dev.sluice.internal.store.redis.RedisSettings;
import inet.ipaddr.IPAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.NestedConfigurationProperty;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * Sluice's settings. A misspelt one stops start-up.
 *
 * @param store Where counters live. Redis if the address of one is set, else memory.
 * @param decideFor The proxy whose forward-auth calls sluice.jar answers, in place of proxying.
 * @param leaveOut Whether it then does without the limits that need a body or a response.
 * @param proxyFailsClosed Whether that proxy refuses requests while sluice.jar is away.
 * @param trustedProxies Addresses and CIDR ranges of the proxies that are believed about who the client is.
 * @param clientAddressHeader The header in which they name the client.
 * @param proxyProtocol Whether they may name it in the PROXY protocol.
 * @param ipv6Prefix How many leading bits of an IPv6 address make one client.
 * @param storeTimeout How long the store may stay silent before limits take their failure mode. 250ms for Redis, and 1s for SQL.
 * @param callerTimeout How long a CallerResolver or the key service may take.
 * @param onStoreFailure The failure mode of limits that name none.
 * @param bufferBudget The memory for all that requests keep buffered. By default, a quarter of the heap.
 * @param headers The families of quota headers to send. By default all, and openai only where a limit is about models.
 * @param edge The settings of sluice.jar's own server. A host app ignores them.
 */
@ConfigurationProperties(prefix = "sluice", ignoreUnknownFields = false)
record SluiceProperties(
        @Nullable StoreKind store,
        @DefaultValue Policies policies,
        @Nullable Dialect decideFor,
        boolean leaveOut,
        boolean proxyFailsClosed,
        @DefaultValue List<String> trustedProxies,
        @DefaultValue(AddressHeader.FORWARDED_FOR) String clientAddressHeader,
        boolean proxyProtocol,
        @DefaultValue("64") int ipv6Prefix,
        @Nullable Duration storeTimeout,
        @DefaultValue("2s") Duration callerTimeout,
        @DefaultValue("local") FailureMode onStoreFailure,

        @Nullable Set<HeaderFamily> headers,

        @Nullable DataSize bufferBudget,
        @DefaultValue AccessLog accessLog,
        @DefaultValue @NestedConfigurationProperty AdminProperties admin,
        @DefaultValue @NestedConfigurationProperty IdempotencySettings idempotency,
        @DefaultValue Map<String, String> edge,
        @DefaultValue Keys keys,
        @DefaultValue Jwt jwt,
        @DefaultValue Events events,
        @DefaultValue Body body,
        @DefaultValue Memory memory,
        @DefaultValue Local local,
        @DefaultValue @NestedConfigurationProperty RedisSettings redis) {

    SluiceProperties {
        require(
                clientAddressHeader.matches("[\\w-]+"),
                "sluice.client-address-header: expected the name of one header, such as CF-Connecting-IP");
        require(
                clientAddressHeader.equalsIgnoreCase(AddressHeader.FORWARDED_FOR) || !trustedProxies.isEmpty(),
                "sluice.client-address-header: also list the proxies that set it in sluice.trusted-proxies");
        require(
                !proxyProtocol || !trustedProxies.isEmpty(),
                "sluice.proxy-protocol: also list the proxies that speak it in sluice.trusted-proxies");
        require(
                decideFor == null || !trustedProxies.isEmpty(),
                "sluice.decide-for: also list the proxies that may ask in sluice.trusted-proxies");
        require(decideFor != null || !leaveOut, "sluice.leave-out: it goes with sluice.decide-for");
        require(decideFor != null || !proxyFailsClosed, "sluice.proxy-fails-closed: it goes with sluice.decide-for");
        require(
                decideFor == null || proxyFailsClosed || onStoreFailure != FailureMode.CLOSED,
                "sluice.on-store-failure: closed " + Problem.BYPASSED);
        require(
                redis.keyPrefix().matches("[\\w.:-]+"),
                "sluice.redis.key-prefix: expected letters, digits and . : _ -");
        require(ipv6Prefix >= 1 && ipv6Prefix <= 128, "sluice.ipv6-prefix: expected 1 to 128");
        require(storeTimeout == null || storeTimeout.toMillis() > 0, "sluice.store-timeout: expected at least 1ms");
        require(callerTimeout.toMillis() > 0, "sluice.caller-timeout: expected at least 1ms");
    }

    enum StoreKind {
        MEMORY,
        REDIS,
        SQL
    }

    /**
     * Where the policy comes from.
     *
     * @param directory The directory of policy files.
     */
    record Policies(
            @Nullable String directory, @DefaultValue Kubernetes kubernetes) {
        Policies {
            require(
                    directory == null || !kubernetes.enabled(),
                    "sluice.policies: set either directory or kubernetes.enabled, not both");
        }
    }

    /**
     * Policies in ConfigMaps.
     *
     * @param enabled Whether to watch the ConfigMaps that are labelled sluice.dev/policy: "true".
     * @param namespace Where they are. By default, the gateway's own namespace.
     * @param longestSilence How long a watch may say nothing before it is taken for dead.
     */
    record Kubernetes(
            boolean enabled,
            @Nullable String namespace,
            @DefaultValue("25s") Duration longestSilence) {
        Kubernetes {
            require(longestSilence.toSeconds() > 0, "sluice.policies.kubernetes.longest-silence: expected at least 1s");
        }
    }

    /**
     * The access log.
     *
     * @param enabled Whether to write a line of JSON for each request.
     * @param file The file to append to. By default, standard output.
     */
    record AccessLog(boolean enabled, @Nullable String file) {
        AccessLog {
            require(enabled || file == null, "sluice.access-log.file: also set sluice.access-log.enabled=true");
        }
    }

    /**
     * API keys.
     *
     * @param from Where they are: header:NAME, authorization:SCHEME, basic or query:NAME.
     * @param lookUp Whether to ask the introspection-uri, if there is one, about keys that no file has.
     * @param keepFor How long its answer is used while it cannot be renewed.
     */
    record Keys(
            @DefaultValue({"header:X-API-Key", "authorization:Bearer"})
            List<String> from,

            @DefaultValue("true") boolean lookUp,
            @DefaultValue("1h") Duration keepFor) {
        Keys {
            require(keepFor.toMinutes() >= 1 && keepFor.toDays() <= 366, "sluice.keys.keep-for: expected 1m to 366d");
        }
    }

    /**
     * Events, and the webhook that gets them.
     *
     * @param url Where to post them.
     * @param secret What signs them: whsec_, and at least 24 bytes in Base64.
     * @param usageEvery How often the feed reports usage. Without this there is no feed.
     */
    record Events(
            @DefaultValue("") String url,
            @DefaultValue("") String secret,
            @Nullable Duration usageEvery) {
        Events {
            require(
                    usageEvery == null
                            || (usageEvery.toSeconds() >= 1 && usageEvery.compareTo(Duration.ofDays(1)) <= 0),
                    "sluice.events.usage-every: expected from 1s to 1d, such as 1h");
        }

        @Override
        public String toString() {
            return "Events";
        }
    }

    /** How to read a user's tenant and plan from a JWT or a principal.
     *
     * @param tenantClaim The claim that names the tenant.
     * @param planClaim The claim that names the plan.
     * @param teamClaim The claim that names the team.
     * @param limitsClaim The claim with the caller's own numbers for limits. By default, a token has none.
     * @param defaultPlan The plan of a user whose claims name none that exists.
     * @param audiences In place of Spring's own audiences, for Sluice alone. "any" accepts every audience.
     */
    record Jwt(
            @DefaultValue("tenant") String tenantClaim,
            @DefaultValue("plan") String planClaim,
            @DefaultValue("team") String teamClaim,
            @DefaultValue("") String limitsClaim,
            @DefaultValue("anonymous") String defaultPlan,
            @DefaultValue List<String> audiences) {}

    /**
     * Reading a body for a limit that counts by one of its fields.
     *
     * @param maxSize The largest body that is read. Default: 64KB for a form, and for JSON what the buffer budget allows.
     * @param timeout How long all of it may take to arrive.
     */
    record Body(
            @Nullable DataSize maxSize, @DefaultValue("10s") Duration timeout) {
        Body {
            require(
                    maxSize == null || (maxSize.toBytes() > 0 && maxSize.toMegabytes() <= 64),
                    "sluice.body.max-size: expected 1B to 64MB");
            require(timeout.toMillis() > 0, "sluice.body.timeout: expected at least 1ms");
        }
    }

    /**
     * The memory store, which is also the local fallback.
     *
     * @param maxCounters How many counters it keeps. Those used least often make room.
     */
    record Memory(
            @DefaultValue("" + MemoryStores.USUAL_SIZE) long maxCounters) {
        Memory {
            require(maxCounters > 0, "sluice.memory.max-counters: expected at least 1");
        }
    }

    /**
     * The local fallback.
     *
     * @param replicas What each limit is divided by while this replica counts for itself.
     */
    record Local(@DefaultValue("1") int replicas) {
        Local {
            require(replicas > 0, "sluice.local.replicas: expected at least 1");
        }
    }

    /**
     * The size of the buffer budget. A body counts twice and an owner gets half, so the largest one that is allowed
     * needs four times its size.
     */
    long bufferBytes() {
        long least = 4
                * Math.max(
                        requireNonNullElse(body.maxSize(), BodyReader.LARGEST_FORM)
                                .toBytes(),
                        idempotency.maxRequestSize().toBytes());
        require(
                bufferBudget == null || bufferBudget.toBytes() >= least,
                "sluice.buffer-budget: expected at least " + least
                        + " bytes, four times the larger of sluice.body.max-size and sluice.idempotency.max-request-size");
        return bufferBudget != null
                ? bufferBudget.toBytes()
                : Math.max(least, Runtime.getRuntime().maxMemory() / 4);
    }

    Visibility visibility() {
        return decideFor == null ? Visibility.FULL : new Visibility(true, leaveOut, !proxyFailsClosed);
    }

    AddressRanges trustedRanges() {
        return new AddressRanges(
                trustedProxies.stream().map(SluiceProperties::range).toList());
    }

    private static IPAddress range(String text) {
        try {
            return Addresses.range(text.strip());
        } catch (IllegalArgumentException e) {
            throw new SetupException("sluice.trusted-proxies: " + Phrases.quoted(text) + ": " + e.getMessage());
        }
    }

    static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new SetupException(otherwise);
        }
    }
}
