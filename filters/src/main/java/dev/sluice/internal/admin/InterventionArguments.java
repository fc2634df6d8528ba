package dev.sluice.internal.admin;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.admission.Intervention;
import dev.sluice.internal.admission.Intervention.Numbers;
import dev.sluice.internal.admission.Target;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.LimitNumber;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.RateSyntax;
import dev.sluice.request.Caller;
import inet.ipaddr.IPAddress;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Makes blocks and overrides out of a command's arguments. */
final class InterventionArguments {
    private static final int MAX_REASON_LENGTH = 200;

    /** The widest ranges that are usually one organisation's. */
    private static final int WIDEST_IPV4_PREFIX = 16;

    private static final int WIDEST_IPV6_PREFIX = 32;

    private InterventionArguments() {}

    /** The warning for a block of a range; null unless that is very wide. */
    static @Nullable String warningFor(IPAddress range) {
        int prefix = requireNonNullElse(range.getPrefixLength(), range.getBitCount());
        if (prefix == 0) {
            return "This is every " + (range.isIPv4() ? "IPv4" : "IPv6")
                    + " address: all clients that have one are refused.";
        }
        return prefix < (range.isIPv4() ? WIDEST_IPV4_PREFIX : WIDEST_IPV6_PREFIX)
                ? String.format(
                        Locale.ROOT,
                        "This is a very wide range, of %,d addresses. It may hold many clients that have done nothing.",
                        range.getCount())
                : null;
    }

    static Intervention block(Arguments arguments, CallerArguments callerArguments, String operator) {
        Caller caller = callerArguments.caller(arguments);
        String tenant = caller.tenant();
        if (arguments.has("key-hash") && (tenant == null || caller.key() == null)) {
            throw AdminException.wrongUsage(
                    "The key service names no tenant for that key. Revoke it there, and run: sluice forget --api-key");
        }
        if (arguments.has("ip") == (tenant != null)) {
            throw AdminException.wrongUsage(
                    "Say whom to block: either --ip, or --tenant with an optional --team or --key, or --api-key");
        }
        return of(
                tenant == null
                        ? Target.ofRange(callerArguments.range(arguments))
                        : Target.ofCaller(caller, hashInAFile(arguments, callerArguments)),
                null,
                arguments,
                operator,
                callerArguments.now());
    }

    /** A block can follow a key's entry only in a file. One on a key from elsewhere holds for its id. */
    private static @Nullable String hashInAFile(Arguments arguments, CallerArguments known) {
        String hash = arguments.has("key-hash") ? CallerArguments.keyHash(arguments) : null;
        return hash != null && known.policy().ownerOfHash(hash, known.now()) != null ? hash : null;
    }

    static Intervention override(Arguments arguments, CounterCommands commands, String operator) {
        arguments.require("tenant");
        Caller caller = commands.callerArguments().caller(arguments);
        List<Limit> limits = commands.named(arguments, List.of(caller));
        Limit limit = limits.get(0);
        if (limits.size() > 1) {
            throw AdminException.wrongUsage("Several limits are named " + Phrases.quoted(limit.name())
                    + "; give those on routes names of their own");
        }
        if (limit.isMeter()) {
            throw AdminException.wrongUsage(
                    Phrases.quoted(limit.name()) + " is a meter, so it has no number to override");
        }
        if (!limit.perTenant()) {
            throw AdminException.wrongUsage("Tenants share the counters of " + Phrases.quoted(limit.name())
                    + ", so it cannot be changed for one of them");
        }
        Target target = Target.ofCaller(caller, null).under(limit);
        String objection = target.level().objectionTo(limit);
        if (objection != null) {
            throw AdminException.wrongUsage(StringUtils.capitalize(objection));
        }
        Limit changed = limit.withCount(
                arguments.require(
                        "to",
                        text -> count(text, limit, commands.callerArguments().policy())),
                limit.origin());
        return of(
                target,
                new Numbers(changed.quota().count(), changed.quota().capacity(), changed.inWords()),
                arguments,
                operator,
                commands.callerArguments().now());
    }

    private static Intervention of(
            Target target, @Nullable Numbers numbers, Arguments arguments, String operator, Instant now) {
        Period length = arguments.require("for", RateSyntax::duration);
        String reason = arguments.get("reason");
        if (reason != null && reason.length() > MAX_REASON_LENGTH) {
            throw AdminException.wrongUsage("--reason: expected at most " + MAX_REASON_LENGTH + " characters");
        }
        Instant until =
                now.plus(length.micros(), ChronoUnit.MICROS).plusMillis(999).truncatedTo(ChronoUnit.SECONDS);
        return new Intervention(target.id(), target, numbers, until, reason, operator);
    }

    /** Reads an override's count. Money may be typed without its currency. "unlimited" would stop the counting. */
    private static long count(String text, Limit limit, Policy policy) {
        boolean isAmount = limit.cost() instanceof Cost.Money && text.matches("[\\d_.,]+");
        if (limit.cost() instanceof Cost.Money && text.matches(".*\\p{Sc}.*")) {
            throw new IllegalArgumentException(
                    "expected an amount in " + limit.cost().unit() + " without a symbol, such as 7.50");
        }
        LimitNumber number =
                LimitNumber.parse(isAmount ? text + " " + limit.cost().unit() : text, limit.origin());
        String objection = number.isUnlimited()
                ? "expected a number, so that usage goes on being counted"
                : policy.platform().objectionTo(number, limit);
        if (objection != null) {
            throw new IllegalArgumentException(objection);
        }
        return number.count();
    }
}
