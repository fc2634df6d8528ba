package dev.sluice.internal.policy.load;

import dev.sluice.internal.policy.Origin;
import java.util.function.IntUnaryOperator;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;

/** What a user is told of YAML that cannot be parsed. */
public final class YamlErrors {

    private YamlErrors() {}

    /** The problem behind a parser's failure on a whole file. */
    public static Problem problemOf(RuntimeException failure, String file) {
        return failure instanceof MarkedYAMLException e && e.getProblemMark() != null
                ? new Problem(
                        Problem.Severity.ERROR,
                        new Origin(file, e.getProblemMark().getLine() + 1),
                        "",
                        explain(e, line -> line))
                : new Problem(
                        Problem.Severity.ERROR, new Origin(file, 0), "", "not valid YAML: " + failure.getMessage());
    }

    /** Words a syntax error. It does not quote the line, which may hold a key that was pasted in by mistake. */
    static String explain(MarkedYAMLException e, IntUnaryOperator lineInTheFile) {
        String problem = String.valueOf(e.getProblem());
        if (problem.endsWith("but got {")) {
            return "inside { } or [ ], YAML takes the brace of a path variable for its own; "
                    + "quote the value, as in \"POST /projects/{id}\"";
        }
        if (String.valueOf(e.getContext()).contains("scanning an alias") || problem.contains("undefined alias")) {
            problem += "; a pattern that starts with * needs quotes";
        }
        if (problem.contains("(TAB)")) {
            return "YAML does not allow a tab here; use spaces";
        }
        Mark start = e.getContextMark();
        return "not valid YAML: " + problem
                + (start == null || e.getContext() == null
                        ? ""
                        : " (" + e.getContext() + " that starts on line "
                                + lineInTheFile.applyAsInt(start.getLine() + 1) + ")");
    }
}
