package dev.sluice.bench;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.bench.Servers.Server;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Warms up each contender, lets them take turns, and prints the medians as a Markdown table. */
public final class HttpBenchmark {

    private static final int ROUNDS = setting("ROUNDS", 5);
    private static final int SECONDS_EACH = setting("SECONDS_EACH", 5);
    private static final int WARM_UP = setting("WARM_UP", 60);

    private static final int WARM_UP_RUN = 3;
    private static final String FEATURES = "features";

    private record Row(Scenario scenario, Contender contender) {}

    private HttpBenchmark() {}

    public static void main(String[] names) throws Exception {
        Servers servers = new Servers();
        Path script = servers.file("clients.lua", text -> text);
        boolean ofFeatures = List.of(names).contains(FEATURES);
        List<Scenario> scenarios = Stream.of(Scenario.values())
                .filter(scenario -> scenario == Scenario.MANY_CLIENTS || scenario.isAFeature() == ofFeatures)
                .toList();
        Map<Contender, Server> gateways = new EnumMap<>(Contender.class);
        for (Contender contender : chosen(names)) {
            Server gateway = servers.start(contender, List.of());
            gateways.put(contender, gateway);
            System.err.println("Warming up " + contender + " on port " + gateway.port() + ", process "
                    + gateway.processes().get(0).pid());
            warmUp(
                    contender,
                    scenarios.stream().filter(contender::faces).toList(),
                    gateway,
                    servers.storeOf(contender),
                    script);
        }

        Map<Row, List<Measurement>> measurements = new LinkedHashMap<>();
        for (int round = 1; round <= ROUNDS; round++) {
            System.err.println("Round " + round + " of " + ROUNDS);
            for (Scenario scenario : scenarios) {
                for (Map.Entry<Contender, Server> gateway : gateways.entrySet()) {
                    if (gateway.getKey().faces(scenario)) {
                        if (gateway.getKey() == Contender.LOOKED_UP) {
                            // Its answers have grown old while the others had their turns.
                            Measurement.run(
                                    gateway.getKey(),
                                    gateway.getValue(),
                                    servers.storeOf(gateway.getKey()),
                                    scenario,
                                    WARM_UP_RUN,
                                    script);
                        }
                        measurements
                                .computeIfAbsent(new Row(scenario, gateway.getKey()), row -> new ArrayList<>())
                                .add(StolenTime.avoiding(() -> Measurement.run(
                                        gateway.getKey(),
                                        gateway.getValue(),
                                        servers.storeOf(gateway.getKey()),
                                        scenario,
                                        SECONDS_EACH,
                                        script)));
                    }
                }
            }
        }
        for (Map.Entry<Contender, Server> gateway : gateways.entrySet()) {
            if (gateway.getKey().isSluice()) {
                servers.requireNoFallback(gateway.getKey(), gateway.getValue());
            }
        }
        print(measurements);
    }

    /** Those that are named, or else all limiters or all features. Each list starts with what the others are compared with. */
    private static List<Contender> chosen(String[] names) {
        boolean ofFeatures = List.of(names).contains(FEATURES);
        List<Contender> named = Stream.of(names)
                .filter(name -> !name.equals(FEATURES))
                .map(name -> Contender.valueOf(name.toUpperCase(Locale.ROOT)))
                .toList();
        return Stream.of(Contender.values())
                .filter(contender -> contender == Contender.UNFILTERED
                        || (ofFeatures && contender == Contender.SHIPPED)
                        || (named.isEmpty()
                                ? (contender.kind == Contender.Kind.FEATURE) == ofFeatures
                                : named.contains(contender)))
                .toList();
    }

    /** Warms up in short runs of every scenario: a new one, or the end of a run, makes the compiler start over. */
    private static void warmUp(Contender contender, List<Scenario> scenarios, Server gateway, Server store, Path script)
            throws IOException {

        int measurements = contender.isNginx() ? 1 : WARM_UP / WARM_UP_RUN;
        for (int measurement = 0; measurement < measurements; measurement++) {
            Measurement.run(
                    contender, gateway, store, scenarios.get(measurement % scenarios.size()), WARM_UP_RUN, script);
        }
    }

    /** Prints the table. A refused flood is compared with how fast the unfiltered gateway proxies one client. */
    private static void print(Map<Row, List<Measurement>> measurements) {
        System.out.println(
                "| Load | Contender | Requests/s | Range | Share | p50 ms | p99 ms | Gateway CPU us | Store CPU us |");
        System.out.println("|---|---|---:|---:|---:|---:|---:|---:|---:|");
        measurements.forEach((row, own) -> {
            Scenario compared = row.scenario().comparedWith();
            Measurement unfiltered =
                    Measurement.median(requireNonNull(measurements.get(new Row(compared, Contender.UNFILTERED))));
            Measurement measurement = Measurement.median(own);
            var range = own.stream().mapToDouble(Measurement::perSecond).summaryStatistics();
            System.out.printf(
                    Locale.ROOT,
                    "| %s | %s | %,.0f | %,.0f-%,.0f | %.2f | %.1f | %.1f | %.0f | %.1f |%n",
                    row.scenario().title,
                    row.contender().title,
                    measurement.perSecond(),
                    range.getMin(),
                    range.getMax(),
                    measurement.perSecond() / unfiltered.perSecond(),
                    measurement.p50() / 1000,
                    measurement.p99() / 1000,
                    measurement.gatewayCpu(),
                    measurement.storeCpu());
        });
    }

    private static int setting(String name, int otherwise) {
        return Integer.parseInt(requireNonNullElse(System.getenv(name), "" + otherwise));
    }
}
