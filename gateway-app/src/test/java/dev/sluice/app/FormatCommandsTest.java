package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the commands make of formats, tools and downloads. */
class FormatCommandsTest {

    @TempDir
    Path directory;

    @BeforeEach
    void writeThePolicy() throws IOException {
        Files.writeString(directory.resolve("platform.yaml"), """
                responses: [{match: /v1/**, headers: {remaining: X-Left}, body: {why: "{detail}"}}]
                endpoints:
                  research: {match: POST /mcp, when: {tool: deep_*}, by: [ip, tool], limit: 2/m}
                  egress: {match: /v1/files, by: ip, limit: 1MB/d, algorithm: fixed-window, cost: response-bytes, status: 402, code: no_credit}
                  closed: {match: /v1/old, by: ip, limit: 0/s, status: 410}
                """);
    }

    @Test
    void testKnowsCallsAndDownloads() throws IOException {
        Files.writeString(Files.createDirectory(directory.resolve("tests")).resolve("a.yaml"), """
                - name: both
                  steps:
                    - {send: POST /mcp, tool: [deep_a, deep_a], expect: admitted, remaining: {research: 0}}
                    - {send: POST /mcp, tool: deep_a, expect: refused}
                    - {send: POST /mcp, tool: [save, deep_b], expect: admitted}
                    - {send: GET /v1/files, reported-cost: 1MB, times: 2, every: 1s, expect: {admitted: 1, refused: 1}}
                """);

        assertThat(sluice("test", directory.toString())).isEqualTo("OK: 1 case\n");
    }

    @Test
    void explainKnowsToolsAndALimitsOwnStatus() {
        assertThat(sluice(
                        "explain",
                        "POST",
                        "/mcp",
                        "--ip=203.0.113.1",
                        "--value=tool=deep_a",
                        "--policies=" + directory))
                .contains("research");
        assertThat(sluice(
                        "explain", "POST", "/mcp", "--ip=203.0.113.1", "--value=tool=save", "--policies=" + directory))
                .doesNotContain("research");
        assertThat(Cli.run(
                                Map.of(),
                                "explain",
                                "GET",
                                "/v1/old",
                                "--ip=203.0.113.1",
                                "--json",
                                "--policies=" + directory)
                        .output())
                .containsPattern("\"status\" ?: ?410");
    }

    @Test
    void thePublicPageAndDiffFollow(@TempDir Path before) throws IOException {
        Files.writeString(before.resolve("platform.yaml"), "ip: {}");

        assertThat(sluice("docs", "--policies=" + directory))
                .contains(
                        "X-Left",
                        "Other requests",
                        "status 402 and the code no",
                        "gets a tool error",
                        "what it downloads");
        assertThat(Cli.run(Map.of(), "diff", before.toString(), directory.toString())
                        .output())
                .contains("responses, entry 1", "response-bytes", "no_credit", "tool is");
    }

    private static String sluice(String... arguments) {
        return Cli.run(Map.of(), arguments).ok();
    }
}
