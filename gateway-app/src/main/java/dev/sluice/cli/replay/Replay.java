package dev.sluice.cli.replay;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.cli.Chart;
import dev.sluice.cli.accesslog.Entry;
import dev.sluice.cli.accesslog.Format;
import dev.sluice.cli.accesslog.LogSummary;
import dev.sluice.cli.accesslog.Logs;
import dev.sluice.internal.algorithm.Division;
import dev.sluice.internal.policy.By;
import dev.sluice.internal.policy.Cost;
import dev.sluice.internal.policy.Limit;
import dev.sluice.internal.policy.Policy;
import dev.sluice.internal.request.RequestPath;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a log's requests in order, and adds up what becomes of them. */
public final class Replay {
    private static final double COUNTERS_SHARE_OF_THE_HEAP = 0.4;

    static final String SHORT_OF_MEMORY =
            "The heap could not hold every counter, so those furthest from refusing were dropped, and more requests might be refused than this. "
                    + "For exact figures, give Java a larger heap with -Xmx";

    /** A policy to compare with, and where it is. */
    public record Baseline(String name, Policy policy) {}

    private static final class Counts {
        private long requests;
        private long refused;
    }

    /** What the two policies make of one request. It is counted once both have decided, which under {@code wait} may be later. */
    private final class Outcomes {
        private final Entry entry;
        private final Counts endpoint;
        private Simulator.@Nullable Outcome underThePolicy;
        private Simulator.@Nullable Outcome underTheOther;

        Outcomes(Entry entry, Counts endpoint) {
            this.entry = entry;
            this.endpoint = endpoint;
        }

        void now(Simulator.Outcome outcome) {
            underThePolicy = outcome;
            countIfComplete();
        }

        void before(Simulator.Outcome outcome) {
            underTheOther = outcome;
            countIfComplete();
        }

        private void countIfComplete() {
            if (underThePolicy != null && (before == null || underTheOther != null)) {
                count(entry, endpoint, underThePolicy, underTheOther == null ? null : underTheOther.refusedBy());
            }
        }
    }

    private final @Nullable Baseline against;
    private final Simulator simulator;
    private final @Nullable Simulator before;

    private final Counts all = new Counts();
    private final Endpoints<Counts> endpoints = new Endpoints<>(Counts::new);
    private final RefusedClients refusedClients = new RefusedClients();
    private final Timeline timeline = new Timeline();
    private boolean hasModels;
    private boolean hasTokens;
    private long rejected;
    private long waited;
    private long longestWait;
    private long newlyRefused;
    private long relieved;
    private long from;
    private long to;

    /** Takes the policy to compare with, if any, and whether nobody in the log had a key. */
    public Replay(Policy policy, @Nullable Baseline against, boolean allAnonymous) {
        this.against = against;
        double share = against == null ? COUNTERS_SHARE_OF_THE_HEAP : COUNTERS_SHARE_OF_THE_HEAP / 2;
        this.simulator = new Simulator(policy, allAnonymous, share);
        this.before = against == null ? null : new Simulator(against.policy(), allAnonymous, share);
    }

    public ReplayResult run(Logs logs) {
        boolean needsUserAgents = Stream.of(simulator, before)
                .filter(Objects::nonNull)
                .flatMap(one -> one.policy().allLimits())
                .anyMatch(limit -> limit.by().contains(new By(By.Kind.HEADER, LogCapabilities.USER_AGENT))
                        || !limit.coverage().when().isEmpty());
        LogSummary reading = logs.read(needsUserAgents, endpoints::of, this::take);
        Stream.of(simulator, before).filter(Objects::nonNull).forEach(Simulator::finish);
        return new ReplayResult(
                all.requests,
                all.refused,
                refusedClients.count(),
                rejected,
                waited,
                Division.up(longestWait, 1000),
                reading.skipped().count(),
                reading.late().count(),
                ReplayResult.instant(from),
                ReplayResult.instant(to),
                reading.examples().stream().map(LogSummary.Example::format).toList(),
                reading.examples(),
                byLimit(),
                byEndpoint(),
                refusedClients.ranked(ReplayResult.Client::refused),
                notJudged(reading.formats()),
                Stream.of(
                                reading.remarks().stream(),
                                doubts(reading.formats()),
                                refusedClients.remarks(),
                                Stream.of(SHORT_OF_MEMORY).filter(remark -> !isExact()))
                        .flatMap(Function.identity())
                        .toList(),
                before == null ? null : comparison());
    }

    boolean isExact() {
        return simulator.droppedCounters() == 0 && (before == null || before.droppedCounters() == 0);
    }

    Chart chart() {
        return timeline.chart();
    }

    private void take(Entry entry, Counts endpoint) {
        LoggedRequest request = new LoggedRequest(entry, new RequestPath(entry.path()));
        Outcomes outcomes = new Outcomes(entry, endpoint);
        from = to == 0 ? entry.time() : from;
        to = entry.time();
        simulator.decide(request, outcomes::now);
        if (before != null) {
            before.decide(request, outcomes::before);
        }
    }

    private void count(Entry entry, Counts endpoint, Simulator.Outcome outcome, @Nullable Limit refusedBefore) {
        boolean refused = outcome.refusedBy() != null;
        waited += outcome.waitedMicros() > 0 ? 1 : 0;
        longestWait = Math.max(longestWait, outcome.waitedMicros());
        for (Counts counts : List.of(all, endpoint)) {
            counts.requests++;
            counts.refused += refused ? 1 : 0;
        }
        hasModels |= entry.usage() != null;
        hasTokens |= entry.usage() != null && entry.usage().tokens() != null;
        rejected += outcome.rejected() ? 1 : 0;
        newlyRefused += refused && refusedBefore == null ? 1 : 0;
        relieved += !refused && refusedBefore != null ? 1 : 0;
        timeline.note(entry.time(), refused);
        if (refused || refusedBefore != null) {
            refusedClients.note(entry, outcome.refusedBy(), refusedBefore);
        }
    }

    private List<ReplayResult.OfLimit> byLimit() {
        return simulator.scores().stream()
                .map(scored -> {
                    Limit limit = scored.limit;
                    return new ReplayResult.OfLimit(
                            limit.name(),
                            limit.origin().cameWithACaller() ? "each caller's own number" : limit.inWords(),
                            limit.quota().algorithm().toString(),
                            limit.origin().toString(),
                            limit.quota().shadow(),
                            scored.requests,
                            scored.refused);
                })
                .sorted(Comparator.comparingLong(ReplayResult.OfLimit::refused)
                        .reversed()
                        .thenComparing(ReplayResult.OfLimit::origin)
                        .thenComparing(ReplayResult.OfLimit::limit))
                .toList();
    }

    private List<ReplayResult.Endpoint> byEndpoint() {
        return endpoints.all().entrySet().stream()
                .filter(named -> named.getValue().refused > 0)
                .map(named ->
                        new ReplayResult.Endpoint(named.getKey(), named.getValue().requests, named.getValue().refused))
                .sorted(Comparator.comparingLong(ReplayResult.Endpoint::refused)
                        .reversed()
                        .thenComparing(ReplayResult.Endpoint::endpoint))
                .toList();
    }

    /**
     * The limits that the log cannot judge, of both policies, since a limit that is left out of either bends the
     * comparison.
     */
    private List<ReplayResult.Unjudged> notJudged(Set<Format> formats) {
        return Stream.of(simulator, before)
                .filter(Objects::nonNull)
                .flatMap(one -> one.policy()
                        .allLimits()
                        .flatMap(limit -> formats.stream()
                                .map(format ->
                                        requireNonNullElse(one.capabilities().lacking(limit, format), neverSeen(limit)))
                                .filter(lacks -> !lacks.isEmpty())
                                .map(lacks -> new ReplayResult.Unjudged(
                                        limit.name(), limit.origin().toString(), lacks))))
                .distinct()
                .toList();
    }

    /** What a limit needs that no line had, as in the log of a gateway that had no such limit; empty if there is nothing. */
    private String neverSeen(Limit limit) {
        return limit.cost() instanceof Cost.PerToken && !hasTokens
                ? "tokens"
                : limit.needsModelCall() && !hasModels ? "model" : "";
    }

    private Stream<String> doubts(Set<Format> formats) {
        return simulator.scores().stream()
                .filter(scored -> scored.refused > 0)
                .flatMap(scored -> formats.stream()
                        .map(format -> simulator.capabilities().doubt(scored.limit, format))
                        .filter(Objects::nonNull)
                        .map(doubt -> "The limit " + scored.limit.name() + " may refuse less than this: " + doubt))
                .distinct()
                .sorted();
    }

    private ReplayResult.Comparison comparison() {
        return new ReplayResult.Comparison(
                requireNonNull(against).name(),
                all.refused - newlyRefused + relieved,
                newlyRefused,
                relieved,
                refusedClients.countNew(),
                refusedClients.countRelieved(),
                refusedClients.ranked(client -> client.refused() - client.refusedBefore()),
                refusedClients.ranked(client -> client.refusedBefore() - client.refused()));
    }
}
