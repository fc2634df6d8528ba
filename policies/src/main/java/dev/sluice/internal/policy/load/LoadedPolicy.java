package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of loading policy files.
 *
 * @param policy null if there has been no good version of the platform's file
 * @param version eight hex digits, the same wherever the same versions of the files are in force
 * @param held the names of the files with a tenant whose last good version is in force instead
 * @param absent the names of the files with a tenant that has an error, and no good version
 */
public record LoadedPolicy(
        @Nullable Policy policy, String version, List<String> held, List<String> absent, List<Problem> problems) {
    public List<Problem> errors() {
        return problems.stream().filter(Problem::isError).toList();
    }

    /** What has become of the tenants that have an error, in sentences. */
    public List<String> consequences() {
        List<String> sentences = new ArrayList<>();
        if (!held.isEmpty()) {
            sentences.add("The last good version stays in force for " + Phrases.listed(held));
        }
        if (!absent.isEmpty()) {
            sentences.add("There is no good version of a tenant in " + Phrases.listed(absent)
                    + ", so the keys in it count as anonymous");
        }
        return sentences;
    }

    /** The policy, or an {@link InvalidPolicyException} with every problem if there is none. */
    public Policy orThrow() {
        if (policy == null) {
            throw new InvalidPolicyException(problems);
        }
        return policy;
    }
}
