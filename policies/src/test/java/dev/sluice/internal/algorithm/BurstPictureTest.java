package dev.sluice.internal.algorithm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.policy.load.Policies;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Draws the picture in the docs from the algorithms' own answers, and fails when the two have come apart. */
class BurstPictureTest {

    private static final Path PICTURE = Path.of("../docs/algorithms.svg");
    private static final List<String> ALGORITHMS =
            List.of("token-bucket", "fixed-window", "sliding-window", "sliding-log", "leaky-bucket");
    private static final int LEFT = 130;
    private static final int PIXELS_PER_SECOND = 36;
    private static final int ROW = 50;
    private static final int FIRST_SECOND = 6;
    private static final int LAST_SECOND = 26;

    @Test
    void thePictureShowsWhatTheCodeDoes() throws IOException {
        if (Boolean.getBoolean("redraw")) {
            Files.writeString(PICTURE, draw());
        }

        assertThat(Files.readString(PICTURE)).as("redraw it with -Dredraw").isEqualTo(draw());
    }

    private static String draw() {
        StringBuilder svg = new StringBuilder("""
                <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 960 350" font-family="sans-serif" font-size="14" fill="#222">
                <rect width="960" height="350" rx="8" fill="#fff"/>
                <text x="12" y="26" font-weight="bold">Limit 10/10s; 28 requests, one every 0.25 s from 7 s</text>
                <circle cx="600" cy="21" r="4" fill="#0b7a55"/><text x="610" y="26">reaches the upstream</text>
                <text x="790" y="26" fill="#c2410c">×</text><text x="804" y="26">refused</text>
                """);
        for (int second = FIRST_SECOND; second <= LAST_SECOND; second += 2) {
            long x = x(second * 1_000_000L);
            svg.append("<path d=\"M%d 46V310\" stroke=\"%s\"/>".formatted(x, second % 10 == 0 ? "#888" : "#e5e5e5"));
            svg.append("<text x=\"%d\" y=\"332\" text-anchor=\"middle\">%d s</text>\n".formatted(x, second));
        }
        ALGORITHMS.forEach(algorithm -> drawRow(algorithm, 72 + ROW * ALGORITHMS.indexOf(algorithm), svg));
        return svg + "</svg>\n";
    }

    private static void drawRow(String algorithm, int y, StringBuilder svg) {
        Quota quota = Policies.limit("limit: 10/10s, algorithm: " + algorithm).quota();
        CounterState state = CounterState.unused(quota, 0);
        int admitted = 0;
        for (long now = 7_000_000; now < 14_000_000; now += 250_000) {
            state = state.at(now, quota);
            if (state.waitFor(1) > 0) {
                svg.append("<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" fill=\"#c2410c\">×</text>\n"
                        .formatted(x(now), y + 18));
            } else {
                svg.append("<circle cx=\"%d\" cy=\"%d\" r=\"4\" fill=\"#0b7a55\"/>\n"
                        .formatted(x(now + state.delay()), y));
                state = state.admitting(1);
                admitted++;
            }
        }
        svg.append("<text x=\"12\" y=\"%d\">%s</text><text x=\"868\" y=\"%1$d\">%3$d admitted</text>\n"
                .formatted(y + 5, algorithm, admitted));
    }

    private static long x(long micros) {
        return LEFT + micros * PIXELS_PER_SECOND / 1_000_000 - FIRST_SECOND * PIXELS_PER_SECOND;
    }
}
