package dev.sluice.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.Table;
import dev.sluice.internal.admin.Arguments;
import dev.sluice.internal.admin.BillCommands;
import dev.sluice.internal.billing.Restorer;
import dev.sluice.internal.policy.Phrases;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.json.JsonMapper;

@Command(
        name = "restore",
        description =
                "Put usage back after the store has lost it. What was counted since is kept, and nothing is counted twice.")
public final class RestoreCommand extends AdminCommand {
    /** A call has so many rows at most, and so many characters, which keeps it below the largest form. */
    private static final int ROWS_IN_A_CALL = 400;

    private static final int CHARACTERS_IN_A_CALL = 80_000;

    @Parameters(
            paramLabel = "FILE",
            arity = "0..*",
            description = "An export of sluice usage, or saved events of the feed. - is standard input.")
    private List<Path> files = List.of();

    @Option(
            names = "--as-of",
            paramLabel = "TIME",
            description =
                    "When a CSV export was made, as in 2027-01-14T09:00:00Z. Default: when its file was last changed.")
    private @Nullable Instant asOf;

    @Option(names = "--acknowledge", description = "Restore nothing, and accept the loss.")
    private boolean acknowledge;

    /** When each file was taken to be made whose rows do not say. */
    private final Map<Path, Instant> assumed = new LinkedHashMap<>();

    /** What is printed as JSON. */
    record Outcome(
            long restored,
            long ofNewTenants,
            long present,
            long left,
            @Nullable Instant dataLost) {}

    @Override
    public Integer call() {
        if (acknowledge == !files.isEmpty()) {
            throw CommandFailure.wrongUsage("Name the files to restore from, or accept the loss with --acknowledge");
        }
        BillCommands.Restored store = post("restore-usage", Map.of("check", List.of("true")));
        Map<Restorer.Result, Long> done = acknowledge ? Map.of() : restore(read(store));
        boolean isDealtWith = acknowledge || done.keySet().stream().anyMatch(result -> result != Restorer.Result.LEFT);
        long ofNewTenants = done.getOrDefault(Restorer.Result.NEW_TENANT, 0L);
        Instant lost = store.lostAfter() == null || !isDealtWith
                ? null
                : post(
                                "acknowledge-loss",
                                Map.of("after", List.of(store.lostAfter().toString())))
                        .lostAfter();
        Outcome outcome = new Outcome(
                done.getOrDefault(Restorer.Result.RESTORED, 0L) + ofNewTenants,
                ofNewTenants,
                done.getOrDefault(Restorer.Result.PRESENT, 0L),
                done.getOrDefault(Restorer.Result.LEFT, 0L),
                lost);
        String loss = lost == null
                ? acknowledge ? "No loss of data is on record.\n" : ""
                : "The loss of " + lost.truncatedTo(ChronoUnit.SECONDS) + " is no longer reported.\n";
        report.print((acknowledge ? "" : inWords(outcome)) + loss, outcome);
        return ExitCode.OK;
    }

    private String inWords(Outcome outcome) {
        return assumed.entrySet().stream()
                        .map(file -> "Took " + Table.text(file.getKey()) + " to be from "
                                + file.getValue().truncatedTo(ChronoUnit.SECONDS)
                                + (asOf == null ? ". If it is older, run this again with --as-of.\n" : ".\n"))
                        .collect(joining())
                + "Restored " + Table.counted(outcome.restored(), "total") + ". The store already had "
                + Table.text(outcome.present()) + ".\n"
                + (outcome.ofNewTenants() == 0
                        ? ""
                        : "Tenants that have no file and were not known got " + Table.text(outcome.ofNewTenants())
                                + " of those. Check their names in sluice usage.\n")
                + (outcome.left() == 0
                        ? ""
                        : "Left out " + Table.counted(outcome.left(), "total")
                                + ", whose periods are closed with other figures or no longer kept.\n");
    }

    private List<SavedUsage.Found> read(BillCommands.Restored store) {
        SavedUsage saved = new SavedUsage();
        for (Path file : files) {
            boolean isPiped = file.toString().equals("-");
            try (InputStream in = isPiped ? System.in : Files.newInputStream(file)) {
                // A file's age is the same on both clocks.
                Duration age = isPiped
                        ? Duration.ZERO
                        : Duration.ofMillis(Math.max(
                                0,
                                System.currentTimeMillis()
                                        - Files.getLastModifiedTime(file).toMillis()));
                saved.read(isPiped ? "standard input" : file.toString(), in, isAfterALoss -> {
                    Instant time = madeAt(store, age, isAfterALoss);
                    assumed.putIfAbsent(file, time);
                    return time;
                });
            } catch (IOException e) {
                throw CommandFailure.failed(file + ": " + Phrases.unreadable(e) + ". Nothing was restored");
            }
        }
        return saved.rows();
    }

    /** An export that was made after a loss says so. One that does not is older than the loss, even if its file has been copied since. */
    private Instant madeAt(BillCommands.Restored store, Duration age, boolean isAfterALoss) {
        Instant time = asOf != null ? asOf : store.time().minus(age);
        Instant lost = store.lostAfter();
        return lost != null && !isAfterALoss && lost.isBefore(time) ? lost : time;
    }

    /** Has all rows checked, and only then restores them. */
    private Map<Restorer.Result, Long> restore(List<SavedUsage.Found> rows) {
        send(rows, true);
        return send(rows, false);
    }

    private Map<Restorer.Result, Long> send(List<SavedUsage.Found> rows, boolean onlyChecks) {
        Map<Restorer.Result, Long> done = new EnumMap<>(Restorer.Result.class);
        for (int from = 0; from < rows.size(); ) {
            List<String> part = new ArrayList<>();
            for (int size = 0;
                    from + part.size() < rows.size() && part.size() < ROWS_IN_A_CALL && size < CHARACTERS_IN_A_CALL; ) {
                SavedUsage.Found found = rows.get(from + part.size());
                String json = JsonMapper.shared().writeValueAsString(found.row());
                if (json.length() > Arguments.MAX_LENGTH) {
                    throw CommandFailure.failed(
                            found.place() + ": the row is longer than any that Sluice writes. Nothing was restored");
                }
                part.add(json);
                size += json.getBytes(UTF_8).length;
            }
            BillCommands.Restored answer = post(
                    "restore-usage",
                    Map.of("row", part, "check", List.of("" + onlyChecks), "guessed", List.of("" + (asOf == null))));
            if (answer.invalid() != null) {
                throw CommandFailure.failed(rows.get(from + answer.invalid()).place() + ": " + answer.why()
                        + (onlyChecks
                                ? ". Nothing was restored"
                                : ". The policy has changed meanwhile, so run this again"));
            }
            answer.rows().forEach((result, count) -> done.merge(result, count, Long::sum));
            from += part.size();
        }
        return done;
    }

    private BillCommands.Restored post(String command, Map<String, List<String>> arguments) {
        return client().parse(client().post(command, new Arguments(arguments)), BillCommands.Restored.class);
    }
}
