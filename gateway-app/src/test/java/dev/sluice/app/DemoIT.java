package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Processes;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DemoIT {

    @Test
    void itsCurlLinesLeadToARefusalAndThenThrough(@TempDir Path directory) throws IOException {
        try (Jar demo = new Jar(directory, "demo", "--port", "0")) {
            demo.awaitOutput(Pattern.compile("Ctrl-C"));

            List<String> results = demo.output()
                    .lines()
                    .filter(line -> line.contains("curl "))
                    .map(DemoIT::shell)
                    .toList();

            assertThat(demo.output()).startsWith("Sluice is running at");
            assertThat(results).hasSize(4);
            assertThat(results.get(0)).isEqualTo("200\n200\n200\n200\n200\n429\n");
            assertThat(results.get(1)).contains("HTTP/1.1 429", "Retry-After: ");
            assertThat(results.get(2))
                    .contains("Will retry in", "Hello from the upstream")
                    .doesNotContain("2 retries left");
            assertThat(results.get(3))
                    .contains("HTTP/1.1 200", "RateLimit-Policy: \"edge\";q=50;w=1, \"minutely\";q=600");
        }
    }

    @Test
    void itsConsoleShowsWhoUsesMostAndWhoIsNearAQuota(@TempDir Path directory) throws IOException {
        try (Jar demo = new Jar(directory, "demo", "--port", "0");
                ConsolePage page = new ConsolePage()) {
            page.driver()
                    .get(demo.awaitOutput(Pattern.compile("http\\S+#token=\\S+"))
                            .group());
            page.click("nav [data-view=usage]");
            page.awaitText("#largest li", "made-up-travel");
            page.awaitText("#total", "used by 6 tenants");
            page.awaitText("#nearest li", " over");

            YearMonth last = YearMonth.now(ZoneOffset.UTC).minusMonths(1);
            page.click("#choice [value='" + last + "']");
            await().until(() -> page.script("return document.querySelectorAll('#total rect').length")
                    .equals((long) last.lengthOfMonth()));
            page.snapshot();
            page.click("#choice [value^=reports]");
            page.awaitText("#total", "since their credit was first granted");
            page.click("#largest [data-values*=bakery]");
            page.driver().navigate().refresh();

            page.awaitText("#party", "made-up-bakery on plan starter");
            page.awaitText("#party", "of credit left");
            page.awaitText("#party", "The last 30 days of monthly");
            assertThat(page.driver().getCurrentUrl())
                    .contains("view=usage", "period=" + last, "limit=reports")
                    .doesNotContain("token");
            assertThat(page.script("return document.documentElement.scrollWidth <= innerWidth"))
                    .isEqualTo(true);
            page.snapshot();
        }
    }

    @Test
    void theScriptDoesNotBuildAJarThatIsUpToDate() {
        assertThat(shell("MAVEN_OPTS=-XX:NoSuchOption ../bin/sluice --version")).startsWith("sluice ");
    }

    private static String shell(String line) {
        try (InputStream output = Processes.start(new ProcessBuilder("sh", "-c", line).redirectErrorStream(true))
                .getInputStream()) {
            return new String(output.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
