package dev.sluice.cli;

import static java.util.stream.Collectors.joining;

import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.LoadedPolicy;
import dev.sluice.internal.policy.load.PolicyInputs;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.policy.load.Problem;
import java.nio.file.Path;
import java.util.List;

/** Policies for a command to work on. */
public final class PolicyFiles {
    private PolicyFiles() {}

    /** Loads a policy, and fails on any error: an answer without one tenant would be wrong in silence. */
    public static Policy load(Path path) {
        PolicyInputs inputs = new PolicyInputs();
        inputs.add(path);
        LoadedPolicy loaded = PolicyLoader.load(inputs.listing());
        failOn(loaded.errors());
        return loaded.orThrow();
    }

    private static void failOn(List<Problem> errors) {
        if (!errors.isEmpty()) {
            throw CommandFailure.failed(errors.stream().map(Problem::toString).collect(joining("\n")));
        }
    }
}
