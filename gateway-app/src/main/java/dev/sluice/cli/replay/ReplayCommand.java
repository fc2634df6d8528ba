package dev.sluice.cli.replay;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.HtmlPage;
import dev.sluice.cli.PolicyFiles;
import dev.sluice.cli.Report;
import dev.sluice.cli.TextPage;
import dev.sluice.cli.accesslog.Logs;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "replay", description = "Show what a policy would have done to the traffic in access logs.")
public final class ReplayCommand implements Callable<Integer> {
    private static final int ROWS_ON_A_TERMINAL = 10;
    private static final int ROWS_ON_A_PAGE = 1000;

    @Option(names = "--policies", required = true, paramLabel = "DIR", description = "The policy to try.")
    private Path policies = Path.of(".");

    @Option(names = "--against", paramLabel = "DIR", description = "The policy of today, to compare with.")
    private @Nullable Path against;

    @Option(names = "--anonymous", description = "Take it that nobody had a key, where the log does not say.")
    private boolean anonymous;

    @Option(
            names = "--fail-above",
            paramLabel = "PERCENT",
            description = "Exit 1 if more than this share is refused, such as 0.5%%.")
    private @Nullable String failAbove;

    @Option(names = "--html", paramLabel = "FILE", description = "Also write a report with charts.")
    private @Nullable Path html;

    @Mixin
    private final Logs logs = new Logs();

    @Mixin
    private final Report report = new Report();

    @Override
    public Integer call() {
        BigDecimal mostPercent = failAbove == null ? BigDecimal.valueOf(100) : percent(failAbove);
        if (html != null && !html.toString().matches("(?is).*\\.html?")) {
            throw CommandFailure.wrongUsage(
                    "--html: expected a file that ends in .html, so that no log is written over");
        }
        Replay replay = new Replay(
                PolicyFiles.load(policies),
                against == null ? null : new Replay.Baseline(against.toString(), PolicyFiles.load(against)),
                anonymous);
        ReplayResult result = replay.run(logs);
        report.print(new ResultPage(result, new TextPage(), ROWS_ON_A_TERMINAL).render(null), result);
        if (html != null) {
            try {
                Files.writeString(html, new ResultPage(result, new HtmlPage(), ROWS_ON_A_PAGE).render(replay.chart()));
            } catch (IOException e) {
                throw CommandFailure.failed(
                        html + " cannot be written (" + e.getClass().getSimpleName() + ")");
            }
        }
        if (failAbove != null && result.limits().isEmpty()) {
            throw CommandFailure.failed("No limit could be judged on this log, so it shows nothing");
        }
        if (failAbove != null && (result.late() * 100 > result.requests() || result.skipped() > result.requests())) {
            throw CommandFailure.failed("Too much of the log was skipped for it to show anything");
        }
        if (failAbove != null && !replay.isExact()) {
            throw CommandFailure.failed(Replay.SHORT_OF_MEMORY);
        }
        if (BigDecimal.valueOf(100 * result.refused())
                        .compareTo(mostPercent.multiply(BigDecimal.valueOf(result.requests())))
                > 0) {
            throw CommandFailure.failed("More than " + mostPercent + "% would have been refused");
        }
        return ExitCode.OK;
    }

    /** Reads a percentage, which needs its sign: 0.5 could be a half. */
    private static BigDecimal percent(String text) {
        Matcher number = Pattern.compile("(0)|(\\d{0,3}[.,]?\\d{1,9})\\h?%").matcher(text.strip());
        if (!number.matches()) {
            throw CommandFailure.wrongUsage("--fail-above: expected a percentage with its sign, such as 0.5%");
        }
        return new BigDecimal(requireNonNullElse(number.group(2), "0").replace(',', '.'));
    }
}
