package dev.sluice.internal.policy.load;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.internal.policy.Policy;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The cases that are kept beside a policy.
 *
 * @param errors what is wrong in their files. If there is any, the cases are not to be run
 */
public record TestCases(List<TestCase> cases, List<Problem> errors) {

    /** The subdirectory of a policy that holds them. */
    public static final String DIRECTORY = "tests";

    private static final List<String> FIELDS = Stream.concat(
                    Stream.of("name", "at", "steps"), StepReader.OF_A_REQUEST.stream())
            .toList();

    /** It starts a day, a week and a month. */
    private static final Instant USUAL_START = Instant.parse("2024-01-01T00:00:00Z");

    private static final Instant LAST_START = Instant.parse("2100-01-01T00:00:00Z");

    /** Reads every YAML file in a directory. Each is a list of cases. */
    public static TestCases read(Path directory, Policy policy) {
        Problems problems = new Problems();
        List<TestCase> cases = new ArrayList<>();
        for (Path path : PolicyDirectory.policyPaths(directory, problems)) {
            for (Value document : YamlDocuments.parse(PolicyFile.read(path), problems)) {
                for (Value item : Problems.items(document)) {
                    Value.Fields fields = problems.fields(item, FIELDS, "a case, with a name and steps");
                    if (fields != null) {
                        cases.add(read(fields, new StepReader(problems, policy), problems));
                    }
                }
            }
        }
        // A file that is not read would pass in silence, so a warning counts too.
        return new TestCases(cases, problems.inOrder());
    }

    private static TestCase read(Value.Fields fields, StepReader steps, Problems problems) {
        String name = problems.read(problems.required(fields, "name", "what the case shows"), text -> text);
        Instant start = problems.read(fields.get("at"), TestCases::start);
        Value written = problems.required(fields, "steps", "a list of what is sent and expected");
        if (written != null && Problems.items(written).isEmpty()) {
            problems.error(written.location(), "expected a list of what is sent and expected, found nothing");
        }
        return new TestCase(
                requireNonNullElse(name, ""),
                requireNonNullElse(start, USUAL_START),
                Problems.items(written).stream()
                        .flatMap(step -> Stream.ofNullable(steps.read(step, fields)))
                        .toList());
    }

    private static Instant start(String text) {
        Instant start = Syntax.expiry(text);
        if (start.isBefore(Instant.EPOCH) || start.isAfter(LAST_START)) {
            throw new IllegalArgumentException("expected a time from 1970 to 2099");
        }
        return start;
    }
}
