package dev.sluice.cli.accesslog;

import dev.sluice.cli.CommandFailure;
import dev.sluice.cli.Dates;
import dev.sluice.cli.Table;
import dev.sluice.internal.policy.Origin;
import dev.sluice.internal.policy.Phrases;
import dev.sluice.internal.request.AddressRanges;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What came of reading some logs. */
public final class LogSummary {

    /** How one line was read, for the user to compare with the line itself. */
    public record Example(
            String line, String format, String client, Instant time, String method, String path, int status) {

        @Override
        public String toString() {
            return "The format is " + format + ". " + line + " was read as " + method + " " + path + " from " + client
                    + " on " + Dates.moment(time) + " UTC" + (status == 0 ? "" : ", answered with " + status) + ".";
        }
    }

    private static final int MAX_PATH_LENGTH = 200;

    private final Map<String, Example> examples = new LinkedHashMap<>();
    private final Set<Format> formats = new LinkedHashSet<>();
    private final SkippedLines skipped = new SkippedLines();
    private final SkippedLines late = new SkippedLines();
    private long requests;
    private long ofProxies;
    private long withIgnoredHops;
    private @Nullable Entry first;
    private boolean hasSeveralClients;

    LogSummary() {}

    public Set<Format> formats() {
        return formats;
    }

    /** One for each format. */
    public List<Example> examples() {
        return List.copyOf(examples.values());
    }

    /** The lines that gave no request. */
    public SkippedLines skipped() {
        return skipped;
    }

    /** The lines that were too far out of order. */
    public SkippedLines late() {
        return late;
    }

    /** What the user should know before trusting the figures, in sentences. */
    public List<String> remarks() {
        List<String> remarks = new ArrayList<>();
        Entry only = hasSeveralClients ? null : first;
        if (only != null
                && only.caller().tenant() == null
                && (Clients.isName(only.address())
                        || AddressRanges.PRIVATE.contains(only.address().ip()))) {
            remarks.add("Warning: every request is from " + only.client()
                    + ". If that is a proxy or your own host, these figures mean nothing. "
                    + "List your proxies in --trusted-proxies, and show where the client is with --log-format");
        }
        if (withIgnoredHops > requests / 2) {
            remarks.add(
                    "Warning: most lines have a forwarded address, which was ignored. If they came through your proxies, these figures mean nothing until you list those in --trusted-proxies");
        }
        if (ofProxies > 0) {
            remarks.add(Table.counted(ofProxies, "request")
                    + " had no client but a trusted proxy, and counted as that proxy's");
        }
        skipped.remark("without a request that could be read").ifPresent(remarks::add);
        late.remark(
                        "too far out of order (over five minutes, or more than the heap can sort; give joined files one by one)")
                .ifPresent(remarks::add);
        return remarks;
    }

    void note(Entry entry, Supplier<Origin> origin) {
        if (formats.add(entry.format())) {
            String path = entry.path();
            examples.putIfAbsent(
                    entry.format().name(),
                    new Example(
                            origin.get().toString(),
                            entry.format().name(),
                            entry.client(),
                            Instant.EPOCH.plus(entry.time(), ChronoUnit.MICROS),
                            entry.method(),
                            path.substring(0, Math.min(path.length(), MAX_PATH_LENGTH)),
                            entry.status()));
        }
        requests++;
        withIgnoredHops += entry.format().has(Format.Fact.IGNORED_HOPS) ? 1 : 0;
        ofProxies += entry.address().proxy()
                        && !Clients.isName(entry.address())
                        && entry.caller().tenant() == null
                ? 1
                : 0;
        if (first == null) {
            first = entry;
        }
        hasSeveralClients = hasSeveralClients || !first.client().equals(entry.client());
    }

    /** Throws if the logs show nothing of their clients. */
    void check(List<String> names) {
        if (requests == 0) {
            throw CommandFailure.failed(Phrases.listed(names) + ": there is no line with a request");
        }
        if (ofProxies == requests) {
            throw CommandFailure.failed(
                    "Every client in this log is one of --trusted-proxies, so the true clients are missing. "
                            + examples().get(0)
                            + "\nIf its lines have the forwarded address, show where: with $http_x_forwarded_for in --log-format, or with --field forwarded-for=NAME.");
        }
    }
}
