package dev.sluice.app;

import static java.util.stream.Collectors.joining;

import dev.sluice.cli.Report;
import dev.sluice.internal.policy.load.LoadedPolicy;
import dev.sluice.internal.policy.load.Phrases;
import dev.sluice.internal.policy.load.PolicyInputs;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.policy.load.Problem;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "check",
        description =
                "Check policy files, or ConfigMap manifests, as the gateway would load them. Exits 1 on an error.")
final class CheckCommand implements Callable<Integer> {
    @Parameters(
            paramLabel = "PATH",
            arity = "1..*",
            description = "Directories or files, which are checked together; - for standard input.")
    private List<String> paths = List.of();

    @Mixin
    private final Report report = new Report();

    @Override
    public Integer call() throws IOException {
        PolicyInputs inputs = new PolicyInputs();
        for (String path : paths) {
            if (path.equals("-")) {
                inputs.add("standard input", System.in);
            } else {
                inputs.add(Path.of(path));
            }
        }
        LoadedPolicy loaded = PolicyLoader.load(inputs.listing());
        int errors = loaded.errors().size();
        Map<String, Integer> counts = new LinkedHashMap<>(
                errors > 0 ? Map.of("errors", errors) : loaded.orThrow().counts());
        if (loaded.problems().size() > errors) {
            counts.put("warnings", loaded.problems().size() - errors);
        }

        Map<String, Object> json = new LinkedHashMap<>();
        json.put("valid", errors == 0);
        json.putAll(errors == 0 ? loaded.orThrow().counts() : Map.of());
        json.put("problems", loaded.problems().stream().map(CheckCommand::json).toList());
        String lines = loaded.problems().stream().map(problem -> problem + "\n").collect(joining());
        report.print(lines + (errors > 0 ? "Invalid: " : "OK: ") + Phrases.counted(counts) + "\n", json);
        return errors > 0 ? ExitCode.SOFTWARE : ExitCode.OK;
    }

    private record JsonProblem(String severity, String file, int line, String field, String message) {}

    private static JsonProblem json(Problem problem) {
        return new JsonProblem(
                problem.severity().toString(),
                problem.origin().file(),
                problem.origin().line(),
                problem.field(),
                problem.message());
    }
}
