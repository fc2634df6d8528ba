package dev.sluice.load;

import dev.sluice.policy.Policy;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of loading policy files.
 *
 * @param policy without the tenants whose files have errors; null if the platform's has any
 */
public record LoadedPolicy(@Nullable Policy policy, List<Problem> problems) {

    public boolean hasErrors() {
        return problems.stream().anyMatch(Problem::isError);
    }

    /** The policy, or an {@link InvalidPolicyException} with every problem if there is none. */
    public Policy orThrow() {
        if (policy == null) {
            throw new InvalidPolicyException(problems);
        }
        return policy;
    }
}
