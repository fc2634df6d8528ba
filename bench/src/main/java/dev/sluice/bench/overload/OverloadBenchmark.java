package dev.sluice.bench.overload;

import static java.util.Objects.requireNonNull;

import com.sun.management.OperatingSystemMXBean;
import dev.sluice.bench.Servers;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Runs the trials, prints them as Markdown tables, and draws one comparison. Light trials run side by side. */
public final class OverloadBenchmark {

    /** Trials of this much weight leave two cores time to spare. Without that, a healthy upstream would be slow indeed. */
    private static final int MAX_AT_ONCE = 3200;

    private static final int WARM_UP_SECONDS = 45;
    private static final Path PICTURE = Path.of("docs/overload.svg");

    private OverloadBenchmark() {}

    public static void main(String[] patterns) throws Exception {
        Pattern wanted = Pattern.compile(patterns.length == 0 ? "" : patterns[0]);
        List<Trial> trials = all().stream()
                .filter(trial -> wanted.matcher(trial.name()).find())
                .toList();
        List<Trial> warmUps = List.of(
                new Trial(11, 4, 3, Load.TENFOLD, Protection.GRADIENT2),
                new Trial(10, 8, 3, Load.THREEFOLD, Protection.LOAD_SHEDDING),
                new Trial(11, 4, 3, Load.TENFOLD, Protection.LOAD_SHEDDING),
                new Trial(12, 4, 3, Load.TENFOLD, Protection.LOAD_SHEDDING));
        Map<Trial, WorkerPool> upstreams = Stream.concat(warmUps.stream(), trials.stream())
                .collect(Collectors.toMap(trial -> trial, WorkerPool::new));
        Gateways gateways = new Gateways(new Servers(), upstreams);

        for (Trial warmUp : warmUps) {
            run(List.of(warmUp), upstreams, gateways, WARM_UP_SECONDS);
        }
        OperatingSystemMXBean machine = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        List<Outcome> outcomes = new ArrayList<>();
        for (List<Trial> batch : batches(trials)) {
            machine.getCpuLoad();
            outcomes.addAll(run(batch, upstreams, gateways, Load.END));
            System.err.printf(Locale.ROOT, "The processors were %.0f%% busy%n", 100 * machine.getCpuLoad());
        }
        outcomes.sort(Comparator.comparing(outcome -> trials.indexOf(outcome.trial())));
        print(outcomes);
        List<Outcome> drawn =
                outcomes.stream().filter(outcome -> isDrawn(outcome.trial())).toList();
        if (drawn.size() == Protection.values().length) {
            Files.writeString(PICTURE, Picture.of(drawn));
        }
    }

    private static boolean isDrawn(Trial trial) {
        return trial.millis() == 50 && trial.replicas() == 1 && trial.load() == Load.TENFOLD;
    }

    private static List<Trial> all() {
        List<Trial> trials = new ArrayList<>();
        for (Load load : Load.values()) {
            for (int[] upstream : new int[][] {{5, 2}, {50, 8}, {200, load == Load.MIXED ? 64 : 32}}) {
                for (int replicas : new int[] {1, 3}) {
                    Stream.of(Protection.values())
                            .map(protection -> new Trial(upstream[0], upstream[1], replicas, load, protection))
                            .filter(OverloadBenchmark::isRun)
                            .forEach(trials::add);
                }
            }
        }
        return trials;
    }

    private static boolean isRun(Trial trial) {
        return switch (trial.protection()) {
            case NONE, IN_FLIGHT -> isDrawn(trial);
            case GRADIENT2 -> trial.load() == Load.THREEFOLD || trial.load() == Load.TENFOLD;
            case LOAD_SHEDDING -> trial.millis() == 200 || (trial.load() != Load.MIXED && trial.load() != Load.STREAMS);
        };
    }

    /** Only trials of one protection run together. Clients that give up cost much processor time, which would spoil the others. */
    private static List<List<Trial>> batches(List<Trial> trials) {
        List<List<Trial>> batches = new ArrayList<>();
        for (Trial trial : trials.stream()
                .sorted(Comparator.comparing(Trial::weight).reversed())
                .toList()) {
            Optional<List<Trial>> withRoom = batches.stream()
                    .filter(batch -> batch.get(0).protection() == trial.protection())
                    .filter(batch -> batch.stream().mapToDouble(Trial::weight).sum() + trial.weight() <= MAX_AT_ONCE)
                    .findFirst();
            withRoom.ifPresentOrElse(batch -> batch.add(trial), () -> batches.add(new ArrayList<>(List.of(trial))));
        }
        return batches;
    }

    private static List<Outcome> run(
            List<Trial> batch, Map<Trial, WorkerPool> upstreams, Gateways gateways, int seconds) {
        System.err.println("Running " + batch.stream().map(Trial::name).toList());
        return requireNonNull(Flux.fromIterable(batch)
                .flatMap(trial -> Mono.fromCallable(() -> {
                            try (WorkerPool upstream = requireNonNull(upstreams.get(trial))) {
                                return new Outcome(
                                        trial,
                                        upstream,
                                        Clients.offer(trial, upstream, gateways.urlsOf(trial), seconds));
                            }
                        })
                        .subscribeOn(Schedulers.boundedElastic()))
                .collectList()
                .block());
    }

    private static void print(List<Outcome> outcomes) {
        System.out.println(
                "| Load | Upstream | Replicas | Protection | In time | p99 ms | Higher plan | Light tenant |");
        System.out.println("|---|---:|---:|---|---:|---:|---:|---:|");
        outcomes.stream()
                .filter(outcome -> !outcome.trial().load().isHarmless())
                .forEach(outcome -> System.out.printf(
                        Locale.ROOT,
                        "%s %s | %.1f%% | %.0f | %.1f%% | %.1f%% |%n",
                        startOfRow(outcome.trial()),
                        outcome.trial().protection().title,
                        outcome.goodput(),
                        outcome.p99(),
                        outcome.served(Tenant.HIGHER),
                        outcome.served(Tenant.LIGHT)));
        System.out.println("\n| Load | Upstream | Replicas | Requests | Served | Shed |");
        System.out.println("|---|---:|---:|---:|---:|---:|");
        outcomes.stream()
                .filter(outcome -> outcome.trial().load().isHarmless())
                .forEach(outcome -> System.out.printf(
                        Locale.ROOT,
                        "%s %,d | %.2f%% | %.2f%% |%n",
                        startOfRow(outcome.trial()),
                        outcome.calls().size(),
                        outcome.servedOfAll(),
                        outcome.turnedAway()));
    }

    private static String startOfRow(Trial trial) {
        return "| " + trial.load().title + " | " + trial.millis() + " ms | " + trial.replicas() + " |";
    }
}
