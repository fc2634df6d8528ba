package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.billing.SeenMember;
import dev.sluice.internal.policy.Level;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Tenant;
import dev.sluice.internal.request.Addresses;
import dev.sluice.internal.request.ClientAddress;
import dev.sluice.internal.store.StoreException;
import dev.sluice.request.Caller;
import inet.ipaddr.IPAddress;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/** Finds whom a command's arguments name, as requests would be identified. */
public final class CallerArguments {
    /** The arguments that it reads. */
    static final String ARGUMENTS = "tenant team key key-hash plan user ip value";

    /** Among how many tenants without a file a misspelt name is looked for. */
    private static final int MAX_SUGGESTED = 10_000;

    /** Gives one for the policy and the time of the moment. */
    public interface Source extends Supplier<CallerArguments> {}

    private final Policy policy;
    private final ExternalCallers elsewhere;
    private final int ipv6Prefix;
    private final Instant now;
    private final @Nullable String issuer;

    /** Takes the issuer of JWTs, if there is one, whose users can then be named by their subject alone. */
    public CallerArguments(
            @Nullable Policy policy, ExternalCallers elsewhere, int ipv6Prefix, @Nullable String issuer, Instant now) {
        if (policy == null) {
            throw new AdminException(
                    HttpStatus.SERVICE_UNAVAILABLE, "This replica has no policy yet; `sluice status` says why");
        }
        this.elsewhere = elsewhere;
        this.now = now;
        this.policy = policy;
        this.ipv6Prefix = ipv6Prefix;
        this.issuer = issuer;
    }

    Policy policy() {
        return policy;
    }

    /** The same with other sources of callers. */
    CallerArguments with(ExternalCallers others) {
        return new CallerArguments(policy, others, ipv6Prefix, issuer, now);
    }

    /** The moment of the command. */
    Instant now() {
        return now;
    }

    /** The callers that the arguments name. A tenant or a team that is named without a key is one caller for each of its keys. Unless a request is explained, there is one for each team too, since its users may have no keys. */
    List<Caller> callers(Arguments arguments) {
        Caller caller = caller(arguments);
        if (arguments.has("action")) {
            return List.of(caller);
        }
        if (caller.key() != null && arguments.has("key")) {
            List<Caller> users = membersOf(tenantOf(caller), List.of(), true).usersOf(caller, arguments.get("user"));
            return users.isEmpty() ? List.of(caller) : users;
        }
        if (caller.tenant() == null || caller.key() != null || arguments.has("user")) {
            return List.of(caller);
        }
        Members members = membersOf(tenantOf(caller), List.of(), arguments.has("path"));
        List<Caller> all = Stream.concat(
                        members.eachKey().stream(),
                        arguments.has("path") ? Stream.empty() : members.eachTeam().stream())
                .filter(one -> caller.team() == null || caller.team().equals(one.team()))
                .toList();
        return all.isEmpty() ? List.of(caller) : all;
    }

    /** Without the numbers of its key and its team, which others do not have. */
    private Caller tenantOf(Caller caller) {
        return caller.withKey(null).withTeam(null).withLimits(policy.numbersOf(caller, Level.TENANT));
    }

    /** One caller for each key and each team in the tenant's file, and one for the tenant. */
    List<Caller> withEachMemberInItsFile(Caller tenant) {
        Members members = new Members(policy, tenant, policy.keyIdsOf(tenant.tenant()), List.of());
        return Stream.of(members.eachKey(), members.eachTeam(), List.of(tenant))
                .flatMap(List::stream)
                .toList();
    }

    /** Throws unless the policy names the arguments' action. */
    void checkAction(Arguments arguments) {
        String name = arguments.require("action");
        try {
            policy.knownAction(name);
        } catch (IllegalArgumentException unknown) {
            throw AdminException.wrongUsage(Phrases.quoted(name) + ": " + unknown.getMessage());
        }
    }

    /** The SHA-256 of the key that {@code --api-key} gives. */
    static String keyHash(Arguments arguments) {
        return arguments.require("key-hash", text -> {
            if (!text.matches("\\p{XDigit}{64}")) {
                throw new IllegalArgumentException("expected the 64 hex digits of a SHA-256");
            }
            return text.toLowerCase(Locale.ROOT);
        });
    }

    /** While the store is down, they are those of the tenant's file. Without a file, that is an error unless none will do. */
    private Members membersOf(Caller tenant, List<SeenMember> wanted, boolean noneWillDo) {
        String name = requireNonNull(tenant.tenant());
        List<SeenMember> seen = List.of();
        try {
            seen = elsewhere.membersOf(name, wanted);
        } catch (StoreException e) {
            if (!noneWillDo && !policy.givesAPlanTo(name)) {
                throw e;
            }
        }
        return new Members(policy, tenant, policy.keyIdsOf(name), seen);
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
        if (Stream.of("tenant", "team", "key", "plan").anyMatch(arguments::has)) {
            throw AdminException.wrongUsage(
                    "--api-key says who the caller is, so leave out --tenant, --team, --key and --plan");
        }
        String hash = keyHash(arguments);
        Caller owner = Optional.ofNullable(policy.ownerOfHash(hash, now))
                .or(() -> Optional.ofNullable(elsewhere.ownerOfHash(hash)).map(policy::enrol))
                .orElse(null);
        if (owner == null) {
            throw new AdminException(
                    HttpStatus.NOT_FOUND,
                    policy.keys().stream()
                            .filter(key -> key.sha256().equals(hash))
                            .findAny()
                            .map(key -> "That key (" + key.origin() + ") expired at " + key.expires()
                                    + ", so its requests count as anonymous")
                            .orElse(
                                    "That key is in no tenant's file, and this replica has not looked it up lately. If it is from a key service, name it with --tenant and --key"));
        }
        return owner;
    }

    /** The caller that is given by tenant, key and plan. A tenant that was never seen is taken on trust only with its plan. */
    private Caller named(Arguments arguments) {
        String plan = arguments.get("plan");
        if (plan != null && !policy.hasPlan(plan)) {
            throw AdminException.unknown("plan", plan, policy.planNames());
        }
        String key = arguments.get("key");
        String team = arguments.get("team");
        if (!arguments.has("tenant")) {
            if (team != null) {
                throw AdminException.wrongUsage("--team is one of a tenant's teams, so add --tenant");
            }
            if (key != null) {
                throw AdminException.wrongUsage("--key is the id of one of a tenant's keys, so add --tenant");
            }
            return Caller.ANONYMOUS.withPlan(requireNonNullElse(plan, Caller.ANONYMOUS_PLAN));
        }
        Caller tenant = tenant(arguments.require("tenant"), plan);
        if (key == null && team == null) {
            return tenant;
        }
        Members members = membersOf(
                tenant,
                List.of(new SeenMember(key, key == null ? Tenant.label(requireNonNull(team)) : null, null)),
                true);
        return members.caller(
                key == null ? null : members.keyId(key), team == null ? null : members.team(team, plan != null));
    }

    private Caller tenant(String typed, @Nullable String plan) {
        String name = policy.hasTenant(Tenant.label(typed)) ? Tenant.label(typed) : typed.toLowerCase(Locale.ROOT);
        Caller seen;
        try {
            seen = elsewhere.tenant(name);
        } catch (StoreException e) {
            if (plan == null && !policy.givesAPlanTo(name)) {
                throw new AdminException(
                        HttpStatus.SERVICE_UNAVAILABLE,
                        "That tenant has no file, and the store that knows its plan does not answer (" + e.getMessage()
                                + "); add --plan");
            }
            seen = null;
        }
        if (seen == null && plan == null && !policy.givesAPlanTo(name)) {
            if (policy.hasTenant(name)) {
                throw new AdminException(
                        HttpStatus.NOT_FOUND,
                        "The file of that tenant names no plan, and no request of it is known; add --plan");
            }
            List<String> known = Stream.concat(
                            policy.tenants().stream().map(Tenant::name),
                            elsewhere.search(other -> true, Comparator.naturalOrder(), MAX_SUGGESTED).keySet().stream())
                    .toList();
            throw new AdminException(
                    HttpStatus.NOT_FOUND,
                    AdminException.unknown("tenant", name, known).getMessage()
                            + (Phrases.nearest(name, known) == null
                                    ? ". For one that has no file and has not called yet, add --plan"
                                    : ""));
        }
        Caller caller = seen != null ? seen : new Caller(name, Caller.ANONYMOUS_PLAN, null, null);
        return policy.enrol(plan == null ? caller : caller.withPlan(plan));
    }
}
