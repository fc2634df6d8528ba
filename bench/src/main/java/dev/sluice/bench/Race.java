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
public final class Race {

    private static final int ROUNDS = setting("ROUNDS", 5);
    private static final int SECONDS_EACH = setting("SECONDS_EACH", 5);
    private static final int WARM_UP = setting("WARM_UP", 60);

    private static final int WARM_UP_LAP = 3;

    private record Heat(Scenario scenario, Contender contender) {}

    private Race() {}

    public static void main(String[] names) throws Exception {
        Servers servers = new Servers();
        Path script = servers.file("clients.lua", text -> text);
        Map<Contender, Server> gateways = new EnumMap<>(Contender.class);
        for (Contender contender : chosen(names)) {
            Server gateway = servers.start(contender);
            gateways.put(contender, gateway);
            System.err.println("Warming up " + contender + " on port " + gateway.port() + ", process "
                    + gateway.processes().get(0).pid());
            warmUp(contender, gateway, servers.storeOf(contender), script);
        }

        Map<Heat, List<Lap>> laps = new LinkedHashMap<>();
        for (int round = 1; round <= ROUNDS; round++) {
            System.err.println("Round " + round + " of " + ROUNDS);
            for (Scenario scenario : Scenario.values()) {
                for (Map.Entry<Contender, Server> gateway : gateways.entrySet()) {
                    if (scenario.isFor(gateway.getKey())) {
                        laps.computeIfAbsent(new Heat(scenario, gateway.getKey()), heat -> new ArrayList<>())
                                .add(StolenTime.avoiding(() -> Lap.run(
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
        print(laps);
    }

    private static List<Contender> chosen(String[] names) {
        return names.length == 0
                ? List.of(Contender.values())
                : Stream.concat(Stream.of("unfiltered"), Stream.of(names))
                        .map(name -> Contender.valueOf(name.toUpperCase(Locale.ROOT)))
                        .distinct()
                        .toList();
    }

    /** In short laps of every scenario: a new one, or the end of a lap, makes the compiler start over. */
    private static void warmUp(Contender contender, Server gateway, Server store, Path script) throws IOException {
        List<Scenario> scenarios = Stream.of(Scenario.values())
                .filter(scenario -> scenario.isFor(contender))
                .toList();
        int laps = contender == Contender.NGINX ? 1 : WARM_UP / WARM_UP_LAP;
        for (int lap = 0; lap < laps; lap++) {
            Lap.run(gateway, store, scenarios.get(lap % scenarios.size()), WARM_UP_LAP, script);
        }
    }

    /** A refused flood is compared with how fast the unfiltered gateway proxies one client. */
    private static void print(Map<Heat, List<Lap>> laps) {
        System.out.println(
                "| Load | Contender | Requests/s | Range | Share | p50 ms | p99 ms | Gateway CPU us | Store CPU us |");
        System.out.println("|---|---|---:|---:|---:|---:|---:|---:|---:|");
        laps.forEach((heat, own) -> {
            Scenario compared = heat.scenario() == Scenario.REFUSED ? Scenario.ONE_CLIENT : heat.scenario();
            Lap unfiltered = Lap.median(requireNonNull(laps.get(new Heat(compared, Contender.UNFILTERED))));
            Lap lap = Lap.median(own);
            var range = own.stream().mapToDouble(Lap::perSecond).summaryStatistics();
            System.out.printf(
                    Locale.ROOT,
                    "| %s | %s | %,.0f | %,.0f-%,.0f | %.2f | %.1f | %.1f | %.0f | %.1f |%n",
                    heat.scenario().title,
                    heat.contender().title,
                    lap.perSecond(),
                    range.getMin(),
                    range.getMax(),
                    lap.perSecond() / unfiltered.perSecond(),
                    lap.p50() / 1000,
                    lap.p99() / 1000,
                    lap.gatewayCpu(),
                    lap.storeCpu());
        });
    }

    private static int setting(String name, int otherwise) {
        return Integer.parseInt(requireNonNullElse(System.getenv(name), "" + otherwise));
    }
}
