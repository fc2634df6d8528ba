package dev.sluice.cli.test;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.PolicyFiles;
import dev.sluice.cli.Report;
import dev.sluice.cli.Table;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.TestCases;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "test",
        description = "Run the cases in a policy's directory tests, in simulated time. Exits 1 if one fails.")
public final class TestCommand implements Callable<Integer> {

    @Parameters(paramLabel = "DIR", description = "The policy.")
    private Path policies = Path.of(".");

    @Mixin
    private final Report report = new Report();

    private record Json(int cases, List<CaseRunner.Failure> failures) {}

    @Override
    public Integer call() {
        Policy policy = PolicyFiles.load(policies);
        Path directory = policies.resolve(TestCases.DIRECTORY);
        TestCases read =
                Files.isDirectory(directory) ? TestCases.read(directory, policy) : new TestCases(List.of(), List.of());
        if (!read.errors().isEmpty()) {
            throw CommandFailure.failed(
                    read.errors().stream().map(problem -> problem + "\n").collect(Collectors.joining())
                            + "No case was run. Mend this first");
        }
        if (read.cases().isEmpty()) {
            throw CommandFailure.failed(
                    "There is no case to run. Put them in a file such as " + directory.resolve("limits.yaml"));
        }
        List<CaseRunner.Failure> failures = read.cases().stream()
                .flatMap(test -> CaseRunner.run(test, policy).stream())
                .toList();
        String cases = Table.counted(read.cases().size(), "case");
        report.print(
                failures.stream().map(failure -> failure + "\n").collect(Collectors.joining())
                        + (failures.isEmpty() ? "OK: " + cases : "Failed: " + failures.size() + " of " + cases) + "\n",
                new Json(read.cases().size(), failures));
        return failures.isEmpty() ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
