package dev.sluice.cli.diff;

import dev.sluice.cli.MarkdownPage;
import dev.sluice.cli.Page;
import dev.sluice.cli.PolicyFiles;
import dev.sluice.cli.Report;
import dev.sluice.cli.Table;
import dev.sluice.cli.TextPage;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "diff",
        description = "Say what a change of policy does: to whose limits, to which keys, and to the counters.")
public final class DiffCommand implements Runnable {

    /** A comment on a pull request has only so much room. */
    private static final int MAX_ROWS = 50;

    private static final int MAX_NAMED = 3;

    @Parameters(
            index = "0",
            paramLabel = "OLD",
            description = "The policy of today: a directory, or a file of manifests.")
    private Path old = Path.of(".");

    @Parameters(index = "1", paramLabel = "NEW", description = "The policy that is to replace it.")
    private Path next = Path.of(".");

    @Option(names = "--markdown", description = "Print Markdown, for a pull request.")
    private boolean markdown;

    @Mixin
    private final Report report = new Report();

    @Override
    public void run() {
        Policy after = PolicyFiles.load(next);
        PolicyDiff diff = PolicyDiff.between(PolicyFiles.load(old), after);
        if (markdown) {
            report.printOnly(render(diff, after, new MarkdownPage()));
        } else {
            report.print(render(diff, after, new TextPage()), diff);
        }
    }

    private static String render(PolicyDiff diff, Policy after, Page page) {
        page.heading(2, "What this change of policy does");
        page.paragraph(summary(diff));
        section(page, "Limits", diff.limits(), limit -> describe(limit, after));
        Function<Change, String> plainly = change -> change.name() + ": " + change.inWords();
        section(page, "Platform", diff.platform(), plainly);
        section(page, "Plans", diff.plans(), plainly);
        section(page, "Tenants", diff.tenants(), plainly);
        section(page, "Teams and own numbers", diff.members(), plainly);
        section(page, "Keys", diff.keys(), plainly);
        return page.render();
    }

    private static String summary(PolicyDiff diff) {
        if (!diff.changed()) {
            return "Nothing changes.";
        }
        long tenants = diff.limits().stream()
                .flatMap(limit -> limit.tenants().stream())
                .distinct()
                .count();
        List<String> afresh = diff.limits().stream()
                .filter(LimitChanges.OfALimit::afresh)
                .map(limit -> limit.change().name())
                .distinct()
                .toList();
        Function<Change.Kind, String> keys = kind -> Table.text(
                diff.keys().stream().filter(key -> key.change() == kind).count());
        return (diff.limits().isEmpty()
                        ? diff.members().isEmpty() ? "No limit changes." : "No limit changes for a whole tenant."
                        : Table.counted(diff.limits().size(), "change") + " to limits, for "
                                + Table.counted(tenants, "tenant") + " with a file.")
                + (diff.members().isEmpty()
                        ? ""
                        : " " + Table.counted(diff.members().size(), "change") + " to teams and own numbers.")
                + " Keys: " + keys.apply(Change.Kind.ADDED) + " added, " + keys.apply(Change.Kind.REMOVED) + " removed."
                + (afresh.isEmpty() ? "" : " Counters start afresh under " + Phrases.listed(afresh) + ".");
    }

    private static String describe(LimitChanges.OfALimit limit, Policy after) {
        List<String> tenants = limit.tenants();
        String some = tenants.size() <= MAX_NAMED && !tenants.isEmpty()
                ? String.join(", ", tenants)
                : Table.counted(tenants.size(), "tenant");
        String who = limit.plans().isEmpty()
                ? "for " + some
                : (limit.plans().size() == after.planNames().size()
                                ? "on every plan"
                                : "on " + Phrases.listed(limit.plans()))
                        + " (" + some + ")";
        return limit.change().name() + ", " + who + ": "
                + (limit.change().fields().isEmpty()
                        ? "the same numbers"
                        : limit.change().inWords())
                + (limit.afresh() ? ". Its counters start afresh" : "");
    }

    private static <T> void section(Page page, String heading, List<T> changes, Function<T, String> describe) {
        if (!changes.isEmpty()) {
            page.paragraph(heading + ":");
            page.list(Stream.concat(
                            changes.stream().limit(MAX_ROWS).map(describe),
                            Stream.of("and " + Table.text(changes.size() - MAX_ROWS) + " more, which --json lists")
                                    .filter(more -> changes.size() > MAX_ROWS))
                    .toList());
        }
    }
}
