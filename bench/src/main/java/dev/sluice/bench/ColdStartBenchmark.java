package dev.sluice.bench;

import dev.sluice.bench.Servers.Server;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** The first ten seconds of {@code sluice.jar} under full load, with its warm-up and without. */
public final class ColdStartBenchmark {
    private static final int STARTS = 5;

    private ColdStartBenchmark() {}

    public static void main(String[] none) throws Exception {
        Servers servers = new Servers();
        Path script = servers.file("clients.lua", text -> text);
        System.out.println("| Warm-up | Listens after, s | Requests/s | p50 ms | p99 ms |");
        System.out.println("|---|---:|---:|---:|---:|");
        for (boolean warmsUp : List.of(true, false)) {
            List<Measurement> measurements = new ArrayList<>();
            List<Duration> starts = new ArrayList<>();
            for (int start = 0; start < STARTS; start++) {
                measurements.add(StolenTime.avoiding(() -> {
                    Server gateway =
                            servers.start(Contender.SHIPPED, warmsUp ? List.of() : List.of("--sluice.edge.warm-up=0"));
                    starts.add(gateway.timeToListen());
                    Measurement first = Measurement.run(
                            Contender.SHIPPED,
                            gateway,
                            servers.storeOf(Contender.SHIPPED),
                            Scenario.MANY_CLIENTS,
                            10,
                            script);
                    servers.requireNoFallback(Contender.SHIPPED, gateway);
                    gateway.processes().get(0).destroyForcibly().waitFor();
                    return first;
                }));
            }
            Measurement median = Measurement.median(measurements);
            Collections.sort(starts);
            System.out.printf(
                    Locale.ROOT,
                    "| %s | %.1f | %,.0f | %.0f | %.0f |%n",
                    warmsUp ? "The default" : "None",
                    starts.get(starts.size() / 2).toMillis() / 1e3,
                    median.perSecond(),
                    median.p50() / 1000,
                    median.p99() / 1000);
        }
    }
}
