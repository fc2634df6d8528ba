package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Policy;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of loading policy files.
 *
 * @param policy null if there has been no good version of the platform's file
 * @param version eight hex digits, the same wherever the same versions of the files are in force
 * @param held the names of the files with a tenant whose last good version is in force instead
 */
public record LoadedPolicy(@Nullable Policy policy, String version, List<String> held, List<Problem> problems) {
    public List<Problem> errors() {
        return problems.stream().filter(Problem::isError).toList();
    }

    /** The policy, or an {@link InvalidPolicyException} with every problem if there is none. */
    public Policy orThrow() {
        if (policy == null) {
            throw new InvalidPolicyException(problems);
        }
        return policy;
    }
}
