package dev.sluice.cli.suggest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.Page;
import dev.sluice.cli.Report;
import dev.sluice.cli.Table;
import dev.sluice.cli.TextPage;
import dev.sluice.cli.accesslog.Logs;
import dev.sluice.cli.replay.Replay;
import dev.sluice.cli.replay.ReplayResult;
import dev.sluice.cli.replay.ResultPage;
import dev.sluice.internal.algorithm.Period;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.policy.load.PolicyFile;
import dev.sluice.internal.policy.load.PolicyLoader;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "suggest",
        description = "Draft a policy from the traffic in access logs. Its whole output can be saved as platform.yaml.")
public final class SuggestCommand implements Callable<Integer> {
    private static final int ROWS_OF_THE_REPLAY = 5;

    @Option(names = "--times", paramLabel = "N", description = "How many times a normal peak to allow. Default: 3.")
    private int times = 3;

    @Mixin
    private final Logs logs = new Logs();

    @Mixin
    private final Report report = new Report();

    private record Json(@JsonUnwrapped Survey survey, String policy, ReplayResult replay) {}

    @Override
    public Integer call() throws IOException {
        if (times < 1 || times > 100) {
            throw CommandFailure.wrongUsage("--times: expected 1 to 100");
        }
        logs.keepPipes();
        Survey survey = Survey.of(logs);
        String draft = Draft.of(survey, times);
        Policy policy = PolicyLoader.load("draft", List.of(new PolicyFile("platform.yaml", draft.getBytes(UTF_8))))
                .orThrow();
        ReplayResult result = new Replay(policy, null, false).run(logs);

        Page traffic = new TextPage();
        result.readAs().forEach(example -> traffic.paragraph(example.toString()));
        Table peaks = new Table("AN ADDRESS'S PEAK IN ONE", ">MEDIAN", ">90%", ">99%", ">MOST");
        survey.peaks()
                .forEach(spread -> peaks.row(
                        Period.of(Duration.ofSeconds(spread.seconds())).inWords(),
                        spread.p50(),
                        spread.p90(),
                        spread.p99(),
                        spread.most()));
        traffic.table(peaks);
        if (survey.sampling() > 1) {
            traffic.paragraph("These are the peaks of one address in " + survey.sampling()
                    + ", since the heap could not hold all. The busiest may be missing.");
        }
        traffic.table(endpoints("BUSIEST", survey.busiest()));
        traffic.table(endpoints("SLOWEST", survey.slowest()));
        traffic.table(endpoints("LOGIN-LIKE", survey.logins()));

        Page effect = new TextPage();
        effect.paragraph(new ResultPage(result, effect, ROWS_OF_THE_REPLAY).totals());
        Table clients = new Table("CLIENT", ">REFUSED", "BY");
        result.clients().stream()
                .limit(ROWS_OF_THE_REPLAY)
                .forEach(client -> clients.row(client.client(), client.refused(), Phrases.listed(client.limits())));
        effect.table(clients);
        effect.list(result.remarks());

        report.print(commented(traffic) + "\n" + draft + "\n" + commented(effect), new Json(survey, draft, result));
        return ExitCode.OK;
    }

    private static Table endpoints(String heading, List<Survey.Endpoint> endpoints) {
        Table table = new Table(heading, ">REQUESTS", ">MEAN MS", ">LONGEST MS");
        endpoints.forEach(endpoint ->
                table.row(endpoint.endpoint(), endpoint.requests(), endpoint.meanMs(), endpoint.longestMs()));
        return table;
    }

    /** A comment in ASCII, as YAML refuses some characters even in a comment. */
    private static String commented(Page page) {
        return page.render()
                .lines()
                .map(line -> ("# " + line.replaceAll("[^ -~]", "?")).strip() + "\n")
                .collect(joining());
    }
}
