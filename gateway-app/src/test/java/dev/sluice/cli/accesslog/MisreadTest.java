package dev.sluice.cli.accesslog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.cli.CommandFailure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

/** Whatever is done to the fields of a known format, its log is read rightly or refused. */
class MisreadTest {

    /** A tilde stands for a space within a field. */
    private static final List<String> FORMATS = List.of(
            "PEER - - [CLF] \"REQUEST\" 200 12",
            "PEER - ana [CLF] \"REQUEST\" 200 512 \"https://example.com/\" \"curl/8\"",
            "PEER - - [CLF] \"REQUEST\" 200 12 \"-\" \"curl/8\" \"FORWARDED\"",
            "api.example.com:443 PEER - - [CLF] \"REQUEST\" 200 12 \"-\" \"curl/8\"",
            "PEER - - [CLF] \"REQUEST\" 200 12 \"-\" \"curl/8\" 90 0.003 [api-80] [] 10.1.2.3:80 12 0.003 200 9f",
            "PEER - - [CLF] \"REQUEST\" 200 12 \"-\" \"curl/8\" 7 \"api@file\" \"http://10.1.2.3\" 3ms",
            "[ISO] \"REQUEST\" 200 - 0 12 3 2 \"CLIENT\" \"curl/8\" \"9f\" \"api\" \"10.1.2.3:80\"",
            "[ISO] \"REQUEST\" 200 - via_upstream - \"-\" 0 12 3 2 \"FORWARDED\" \"curl/8\" \"9f\" \"api\" \"10.1.2.3:80\" in|80|| 10.0.0.6:1 10.1.2.3:80 PEER:5 - default",
            "h2 ISO app/lb/1 PEER:5 10.1.2.3:80 0.001 0.001 0.001 200 200 90 12 \"REQUEST\" \"curl/8\" - - arn \"Root=1\" \"-\" \"-\" 0 ISO \"forward\"",
            "ISO lb PEER:5 10.1.2.3:80 0.001 0.001 0.001 200 200 0 12 \"REQUEST\" \"curl/8\" - -",
            "79a59df9 bucket [CLF] PEER - R1 REST.GET.OBJECT a \"REQUEST\" 200 - 12 12 3 2 \"-\" \"curl/8\" -",
            "PEER:5 [CLF] in api/a 1/0/0/2/3 200 12 - - ---- 1/1/0/0/0 0/0 \"REQUEST\"");

    private static final List<String> INSERTED = List.of(
            "FORWARDED",
            "\"FORWARDED\"",
            "api.example.com",
            "\"api.example.com\"",
            "api",
            "10.1.2.3",
            "10.1.2.3:80",
            "\"10.1.2.3:80\"",
            "0.003",
            "443",
            "-",
            "\"-\"",
            "TLSv1.3",
            "[api]",
            "rt=0.003",
            "\"two~words\"",
            "ISO");
    private static final List<String> PREFIXES =
            List.of("", "", "", "web-1 | ", "web-1 nginx ", "ISO ", "Jan 15 12:00:00 web nginx: ");
    private static final Instant NOON = Instant.parse("2027-01-15T12:00:00Z");
    private static final int LINES = 6;

    @TempDir
    Path directory;

    @Test
    void fieldsThatAreMovedOrInsertedNeverGiveAWrongAnswer() throws IOException {
        Random random = new Random(20);
        int read = 0;
        for (int round = 0; round < 3000; round++) {
            List<String> fields = new ArrayList<>(List.of(oneOf(FORMATS, random).split(" ", -1)));
            for (int change = random.nextInt(2); change < 2; change++) {
                String field =
                        random.nextBoolean() ? oneOf(INSERTED, random) : fields.remove(random.nextInt(fields.size()));
                fields.add(random.nextInt(fields.size() + 1), field);
            }
            read += isReadRightly(oneOf(PREFIXES, random) + String.join(" ", fields), random.nextBoolean()) ? 1 : 0;
        }
        assertThat(read).as("logs that were read").isBetween(100, 1500);
    }

    @Test
    void eachFormatIsReadAsItIs() throws IOException {
        for (String format : FORMATS) {
            for (String prefix : PREFIXES) {
                assertThat(isReadRightly(prefix + format, false))
                        .as(prefix + format)
                        .isTrue();
            }
        }
    }

    /** False if the log is refused. It fails if the log is read wrongly. */
    private boolean isReadRightly(String format, boolean isBehindAProxy) throws IOException {
        Path log = Files.write(
                directory.resolve("log"),
                IntStream.range(0, LINES)
                        .mapToObj(i -> line(format, i, isBehindAProxy))
                        .toList());
        List<String> read = new ArrayList<>();
        try {
            CommandLine.populateCommand(new Logs(), "--trusted-proxies=10.0.0.0/8", log.toString())
                    .read(
                            false,
                            Entry::target,
                            (entry, target) -> read.add(entry.time() / 1_000_000 + " " + entry.client() + " "
                                    + entry.method() + " " + target));
        } catch (CommandFailure refusal) {
            return false;
        }
        assertThat(read)
                .as(line(format, 0, isBehindAProxy))
                .isEqualTo(IntStream.range(0, LINES)
                        .mapToObj(i -> NOON.getEpochSecond() + i + " " + client(i) + " POST /login")
                        .toList());
        return true;
    }

    private static String line(String format, int number, boolean isBehindAProxy) {
        Instant time = NOON.plusSeconds(number);
        return format.replace("PEER", isBehindAProxy ? "10.0.0.1" : "CLIENT")
                .replace("FORWARDED", isBehindAProxy ? "CLIENT" : "-")
                .replace("CLIENT", client(number))
                .replace("CLF", "15/Jan/2027:12:00:0" + number + " +0000")
                .replace("ISO", time.plusMillis(250).toString())
                .replace("REQUEST", "POST /login HTTP/1.1")
                .replace('~', ' ');
    }

    private static String client(int number) {
        return "203.0.113." + (1 + number % 3);
    }

    private static String oneOf(List<String> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }
}
