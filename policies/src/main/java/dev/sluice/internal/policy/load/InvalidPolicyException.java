package dev.sluice.internal.policy.load;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** A policy or an inline limit cannot be used. The message has one line for each problem. */
public final class InvalidPolicyException extends RuntimeException {

    public InvalidPolicyException(List<Problem> problems) {
        super(problems.stream().map(Problem::toString).collect(joining("\n")));
    }
}
