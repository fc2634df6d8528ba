package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.ApiKey;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.policy.load.Phrases;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.request.Caller;
import inet.ipaddr.IPAddress;
import java.text.Normalizer;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/** Finds whom a command's arguments name, as requests would be identified. */
public final class CallerArguments {
    /** The arguments that it reads. */
    static final String ARGUMENTS = "tenant key key-hash plan user ip value";

    private final Policy policy;
    private final int ipv6Prefix;
    private final Instant now;
    private final @Nullable String issuer;
    private final Map<String, Set<String>> keyIds;

    /** Takes the issuer of JWTs, if there is one, whose users can then be named by their subject alone. */
    public CallerArguments(Policy policy, int ipv6Prefix, @Nullable String issuer, Instant now) {
        this.now = now;
        this.policy = policy;
        this.ipv6Prefix = ipv6Prefix;
        this.issuer = issuer;
        this.keyIds = policy.keys().stream()
                .collect(Collectors.groupingBy(
                        ApiKey::tenant, Collectors.mapping(ApiKey::id, Collectors.toCollection(TreeSet::new))));
    }

    Policy policy() {
        return policy;
    }

    /** The moment of the command. */
    Instant now() {
        return now;
    }

    /** The callers that the arguments name. A tenant that is named without a key is one caller for each of its keys. */
    List<Caller> callers(Arguments arguments) {
        Caller caller = caller(arguments);
        return caller.key() == null && !arguments.has("user") ? withEachKey(caller) : List.of(caller);
    }

    List<Caller> withEachKey(Caller caller) {
        Set<String> ids = keyIds.getOrDefault(caller.tenant(), Set.of());
        return ids.isEmpty()
                ? List.of(caller)
                : ids.stream()
                        .map(id -> new Caller(caller.tenant(), caller.plan(), id, caller.user()))
                        .toList();
    }

    Caller caller(Arguments arguments) {
        Caller caller = arguments.has("key-hash") ? ownerOfKey(arguments) : named(arguments);
        String user = arguments.get("user");
        return user == null ? caller : asUser(caller, user);
    }

    Caller asUser(Caller caller, String user) {
        return caller.withUser(issuer == null || user.startsWith(issuer + " ") ? user : issuer + " " + user);
    }

    @Nullable
    ClientAddress address(Arguments arguments) {
        return !arguments.has("ip")
                ? null
                : arguments.require("ip", text -> {
                    IPAddress ip = Addresses.range(text);
                    if (ip.isMultiple() && !(ip.isIPv6() && Objects.equals(ip.getPrefixLength(), ipv6Prefix))) {
                        throw new IllegalArgumentException("expected one client's address");
                    }
                    return ClientAddress.of(ip.getLower().withoutPrefixLength(), ipv6Prefix, false);
                });
    }

    /** The range to block. One IPv6 address stands for all that are counted as the same client. */
    IPAddress range(Arguments arguments) {
        IPAddress range = arguments.require("ip", Addresses::range);
        return range.isIPv6() && !range.isPrefixed() ? range.toPrefixBlock(ipv6Prefix) : range;
    }

    private Caller ownerOfKey(Arguments arguments) {
        if (Stream.of("tenant", "key", "plan").anyMatch(arguments::has)) {
            throw AdminException.wrongUsage(
                    "--api-key says who the caller is, so leave out --tenant, --key and --plan");
        }
        String hash = arguments.require("key-hash").toLowerCase(Locale.ROOT);
        Caller owner = policy.ownerOfHash(hash, now);
        if (owner == null) {
            throw new AdminException(
                    HttpStatus.NOT_FOUND,
                    policy.keys().stream()
                                    .filter(key -> key.sha256().equals(hash))
                                    .findAny()
                                    .map(key -> "That key (" + key.origin() + ") expired at " + key.expires())
                                    .orElse("That key is in no tenant's file")
                            + ", so its requests count as anonymous");
        }
        return owner;
    }

    /**
     * The caller that is given by tenant, key and plan. A tenant that has no file, as when it comes from a JWT, is
     * taken on trust only together with its plan.
     */
    private Caller named(Arguments arguments) {
        String plan = arguments.get("plan");
        if (plan != null && !policy.hasPlan(plan)) {
            throw AdminException.unknown("plan", plan, policy.planNames());
        }
        String name = arguments.has("tenant") ? arguments.require("tenant", CallerArguments::label) : null;
        String key = arguments.has("key") ? arguments.require("key", CallerArguments::label) : null;
        if (name == null && key != null) {
            throw AdminException.wrongUsage("--key is the id of one of a tenant's keys, so add --tenant");
        }
        List<String> tenants = policy.tenants().stream().map(Tenant::name).toList();
        if (name != null && plan == null && !tenants.contains(name)) {
            throw AdminException.unknown("tenant", name, tenants);
        }
        if (name != null && tenants.contains(name)) {
            Set<String> ids = keyIds.getOrDefault(name, Set.of());
            if (key != null && !ids.contains(key)) {
                // What was typed may be the key itself, so it is not repeated.
                throw new AdminException(HttpStatus.NOT_FOUND, "Unknown key id; " + Phrases.suggestion(key, ids));
            }
        }
        return policy.enrol(new Caller(name, requireNonNullElse(plan, Caller.ANONYMOUS_PLAN), key, null));
    }

    private static String label(String text) {
        return Normalizer.normalize(text, Normalizer.Form.NFKC).toLowerCase(Locale.ROOT);
    }
}
