package dev.sluice.cli.replay;

import dev.sluice.cli.accesslog.Format;
import dev.sluice.cli.accesslog.Format.Fact;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Condition;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Layer;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Says whether a log has what a limit needs. */
final class LogCapabilities {
    static final String USER_AGENT = "user-agent";

    private final boolean allAnonymous;
    private final boolean hasNoKeys;

    /** Takes whether the operator has said that nobody in the log had a key. */
    LogCapabilities(Policy policy, boolean allAnonymous) {
        this.allAnonymous = allAnonymous;
        this.hasNoKeys = allAnonymous
                || (policy.keys().isEmpty()
                        && policy.planNames().size() == 1
                        && !policy.platform().rejectsAnonymous());
    }

    /**
     * Whether each request's caller is known. Under a policy with no key and no other plan, everyone is anonymous
     * whatever the log says.
     */
    boolean knowsCallers(Format format) {
        return format.has(Fact.CALLER) || hasNoKeys;
    }

    /** What the format lacks, in words; null if the limit can be judged. */
    @Nullable
    String lacking(Limit limit, Format format) {
        if (limit.coverage().hasOnlyActions() && !format.has(Fact.CALLER)) {
            return "actions";
        }
        for (By by : limit.by()) {
            if (!has(by, format)) {
                return by.toString();
            }
        }
        for (Condition condition : limit.coverage().when()) {
            if (!has(condition, format)) {
                return condition.toString();
            }
        }
        if (limit.cost() instanceof Cost.PerToken && !format.has(Fact.MODEL_CALL)) {
            return "tokens";
        }
        if (limit.cost() instanceof Cost.ResponseBytes) {
            return "response-bytes";
        }
        if (limit.cost() instanceof Cost.ResponseJson json) {
            return "response-json:" + json.path();
        }
        if (limit.layer() == Layer.KEY && !knowsCallers(format)) {
            return "plan";
        }
        if (!limit.refundOn().isEmpty() && !format.has(Fact.STATUS)) {
            return "status";
        }
        Cost cost = limit.cost();
        if ((limit.quota().isInFlight() || cost instanceof Cost.DurationMs) && !format.has(Fact.DURATION)) {
            return "duration";
        }
        if (limit.quota().isInFlight() && !format.has(Fact.FRACTIONS_OF_SECONDS)) {
            return "time finer than a second";
        }
        if (cost instanceof Cost.RequestBytes && !format.has(Fact.REQUEST_BYTES)) {
            return "size of the request's body";
        }
        return cost instanceof Cost.ResponseHeader header ? "response-header:" + header.name() : null;
    }

    /** Why the figures for a limit that is judged may be too high; null if nothing says so. */
    @Nullable
    String doubt(Limit limit, Format format) {
        if (!limit.coverage().exemptPlans().isEmpty() && !knowsCallers(format)) {
            return "the log has no plan, so nobody was exempt by theirs";
        }
        return limit.quota().period().micros() <= TimeUnit.SECONDS.toMicros(1) && !format.has(Fact.FRACTIONS_OF_SECONDS)
                ? "the log's times are whole seconds, so each second's requests came at once"
                : null;
    }

    private boolean has(Condition condition, Format format) {
        return switch (condition.kind()) {
            case MODEL -> format.has(Fact.MODEL_CALL);
            case HEADER -> has(new By(By.Kind.HEADER, condition.name()), format);
            case QUERY -> format.has(Fact.QUERY);
            case HOST, BODY, TOOL -> false;
        };
    }

    private boolean has(By by, Format format) {
        return switch (by.kind()) {
            case IP, GLOBAL, PATH -> true;
            case KEY -> knowsCallers(format);
            case TENANT, TEAM -> format.has(Fact.CALLER) || allAnonymous;
            case USER -> allAnonymous;
            case QUERY -> format.has(Fact.QUERY);
            case HEADER -> by.name().equals(USER_AGENT) && format.has(Fact.USER_AGENT);
            case MODEL -> format.has(Fact.MODEL_CALL);
            case COOKIE, BODY, TOOL, RESOLVER -> false;
        };
    }
}
