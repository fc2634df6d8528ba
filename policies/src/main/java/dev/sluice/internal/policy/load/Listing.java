package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Origin;
import java.util.List;
import java.util.stream.Stream;

/**
 * The policy files that a source holds at one moment.
 *
 * @param source names them as a whole in messages
 * @param platformFile says in words which file is the platform's
 * @param problems those of the source itself
 */
public record Listing(String source, String platformFile, List<PolicyFile> files, List<Problem> problems) {
    public static Listing ofFiles(String source, List<PolicyFile> files, List<Problem> problems) {
        return new Listing(source, "one file named platform.yaml or platform.yml", files, problems);
    }

    /** The same files, from a source that has since failed. */
    public Listing withError(String message) {
        Problem error = new Problem(Problem.Severity.ERROR, new Origin(source, 0), "", message);
        return new Listing(
                source,
                platformFile,
                files,
                Stream.concat(problems.stream(), Stream.of(error)).toList());
    }
}
