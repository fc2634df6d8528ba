package dev.sluice.app;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.partitioningBy;

import dev.sluice.cli.Report;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.Visibility;
import dev.sluice.internal.policy.load.LoadedPolicy;
import dev.sluice.internal.policy.load.PolicyInputs;
import dev.sluice.internal.policy.load.PolicyLoader;
import dev.sluice.internal.policy.load.Problem;
import dev.sluice.internal.response.Dialect;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "check",
        description =
                "Check policy files, ConfigMap manifests, or the routes of an application.yml, as the gateway would. Exits 1 on an error.")
final class CheckCommand implements Callable<Integer> {
    @Parameters(
            paramLabel = "PATH",
            arity = "1..*",
            description = "Directories or files, which are checked together; - for standard input.")
    private List<String> paths = List.of();

    @Option(
            names = "--decide-for",
            paramLabel = "PROXY",
            description = "Also find the limits that cannot hold behind this proxy.")
    private @Nullable Dialect decideFor;

    @Option(
            names = "--proxy-fails-closed",
            description = "With --decide-for: the proxy refuses requests while Sluice is away.")
    private boolean proxyFailsClosed;

    @Option(
            names = "--host-app",
            description = "The routes are for your own app: pass filters, predicates and URIs that sluice.jar lacks.")
    private boolean isHostApp;

    @Mixin
    private final Report report = new Report();

    @Override
    public Integer call() throws IOException {
        Map<Boolean, List<String>> areRoutes =
                paths.stream().collect(partitioningBy(path -> RoutesFile.isOne(Path.of(path))));
        List<String> ofPolicies = requireNonNull(areRoutes.get(false));
        List<String> ofRoutes = requireNonNull(areRoutes.get(true));
        List<Problem> problems = new ArrayList<>();
        Map<String, Integer> found = new LinkedHashMap<>();
        Policy policy = null;
        if (!ofPolicies.isEmpty()) {
            LoadedPolicy loaded = load(ofPolicies);
            problems.addAll(loaded.problems());
            policy = loaded.policy();
            found.putAll(policy == null ? Map.of() : policy.counts());
        }
        if (!ofRoutes.isEmpty()) {
            try (RouteChecker checker = new RouteChecker(policy, isHostApp)) {
                for (String path : ofRoutes) {
                    checker.check(Path.of(path));
                }
                problems.addAll(checker.problems());
                found.put("routes", checker.routes());
            }
        }
        return print(problems, found);
    }

    private LoadedPolicy load(List<String> paths) throws IOException {
        PolicyInputs inputs = new PolicyInputs();
        for (String path : paths) {
            if (path.equals("-")) {
                inputs.add("standard input", System.in);
            } else {
                inputs.add(Path.of(path));
            }
        }
        return PolicyLoader.load(
                inputs.listing(), decideFor == null ? Visibility.FULL : new Visibility(true, false, !proxyFailsClosed));
    }

    /** Gives the exit code. */
    private int print(List<Problem> problems, Map<String, Integer> found) {
        int errors = (int) problems.stream().filter(Problem::isError).count();
        Map<String, Integer> counts = new LinkedHashMap<>(errors > 0 ? Map.of("errors", errors) : found);
        if (problems.size() > errors) {
            counts.put("warnings", problems.size() - errors);
        }

        Map<String, Object> json = new LinkedHashMap<>();
        json.put("valid", errors == 0);
        json.putAll(errors == 0 ? found : Map.of());
        json.put("problems", problems.stream().map(CheckCommand::json).toList());
        String lines = problems.stream().map(problem -> problem + "\n").collect(joining());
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
