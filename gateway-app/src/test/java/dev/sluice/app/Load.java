package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A run of wrk against a gateway on this machine. */
final class Load {

    /** A new client address for each request, as a trusted proxy would give it. */
    private static final String NEW_ADDRESSES = """
            n = 0
            request = function()
              n = n + 1
              local address = string.format('10.%d.%d.%d', math.floor(n / 65536), math.floor(n / 256) % 256, n % 256)
              return wrk.format(nil, nil, {['X-Forwarded-For'] = address})
            end
            """;

    private static final String REPORT = """
            done = function(summary, latency)
              local errors = summary.errors
              print(string.format('RESULT %d %d %d %d', summary.requests,
                errors.status + errors.connect + errors.read + errors.write + errors.timeout, latency:percentile(50) / 1000, latency.max / 1000))
            end
            """;

    /** Any status from 400 up counts as failed. */
    record Result(long requests, long failed, long medianMillis, long slowestMillis) {}

    private final Process wrk;

    Load(Path directory, String url, int connections, int seconds, boolean newAddresses) throws IOException {
        Path script = Files.writeString(
                Files.createTempFile(directory, "load", ".lua"), (newAddresses ? NEW_ADDRESSES : "") + REPORT);
        wrk = Processes.start(new ProcessBuilder(
                "wrk",
                "-t1",
                "-c" + connections,
                "-d" + seconds + "s",
                "--timeout",
                "30s",
                "-s",
                script.toString(),
                url));
    }

    /** Ends it early. It still reports. */
    void stop() {
        Processes.signal(wrk, "INT");
    }

    Result result() throws IOException {
        String output = new String(wrk.getInputStream().readAllBytes(), UTF_8);
        Matcher result = Pattern.compile("RESULT (\\d+) (\\d+) (\\d+) (\\d+)").matcher(output);
        assertThat(result.find()).as(output).isTrue();
        return new Result(
                Long.parseLong(result.group(1)),
                Long.parseLong(result.group(2)),
                Long.parseLong(result.group(3)),
                Long.parseLong(result.group(4)));
    }
}
