package dev.sluice.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.bench.Servers.Server;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** One run of wrk against one gateway. Times are microseconds, and CPU is per request. */
record Measurement(double perSecond, double p50, double p99, double gatewayCpu, double storeCpu) {

    private static final Pattern RESULT = Pattern.compile("RESULT (\\d+) (\\d+) (\\d+) (\\d+) (\\d+) (\\d+)");

    /** Throws unless every request got the answer that the scenario is about. A default gateway, also without Sluice, now and then fails one request of a run. */
    static Measurement run(
            Contender contender, Server gateway, Server store, Scenario scenario, int seconds, Path script)
            throws IOException {
        Duration gatewayBefore = gateway.cpu();
        Duration storeBefore = store.cpu();
        Process wrk = new ProcessBuilder(
                        "wrk",
                        "-t1",
                        "-c" + scenario.connections(),
                        "-d" + seconds + "s",
                        "--timeout",
                        "30s",
                        "-s",
                        script.toString(),
                        (contender.speaksTls() ? "https" : "http") + "://127.0.0.1:" + gateway.port(),
                        "--",
                        "" + scenario.clients,
                        scenario.path,
                        scenario.name(),
                        contender == Contender.JWT
                                ? script.resolveSibling(Credentials.TOKENS).toString()
                                : "")
                .redirectErrorStream(true)
                .start();
        String output = new String(wrk.getInputStream().readAllBytes(), UTF_8);
        Matcher result = RESULT.matcher(output);
        if (!result.find()) {
            throw new IllegalStateException(output);
        }
        double[] numbers = IntStream.rangeClosed(1, result.groupCount())
                .mapToDouble(group -> Double.parseDouble(result.group(group)))
                .toArray();
        double requests = numbers[0];
        boolean asExpected =
                scenario == Scenario.REFUSED ? numbers[4] >= requests - 1 : numbers[4] <= (contender.isJar() ? 0 : 1);
        if (!asExpected || numbers[5] > 0) {
            throw new IllegalStateException("Requests were refused or failed:\n" + output);
        }
        return new Measurement(
                requests * 1e6 / numbers[1],
                numbers[2],
                numbers[3],
                gateway.cpu().minus(gatewayBefore).toNanos() / 1e3 / requests,
                store.cpu().minus(storeBefore).toNanos() / 1e3 / requests);
    }

    static Measurement median(List<Measurement> measurements) {
        return new Measurement(
                median(measurements, Measurement::perSecond),
                median(measurements, Measurement::p50),
                median(measurements, Measurement::p99),
                median(measurements, Measurement::gatewayCpu),
                median(measurements, Measurement::storeCpu));
    }

    private static double median(List<Measurement> measurements, ToDoubleFunction<Measurement> figure) {
        double[] sorted = measurements.stream().mapToDouble(figure).sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }
}
